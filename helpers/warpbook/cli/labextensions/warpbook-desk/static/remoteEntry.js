// The container that JupyterLab's module loader expects of a prebuilt extension. A bundler
// usually writes it. This one imports plain modules, so that there is nothing to build.
(() => {
  const plugins = new URL("plugins.js", document.currentScript.src);
  window._JUPYTERLAB ??= {};
  window._JUPYTERLAB["warpbook-desk"] = {
    init(sharedPackages) {
      this.sharedPackages = sharedPackages;
    },
    async get() {
      const module = await import(plugins);
      return () => ({ __esModule: true, default: module.default });
    },
  };
})();
