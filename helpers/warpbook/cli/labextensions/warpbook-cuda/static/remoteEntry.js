// Tells JupyterLab that .cu and .cuh files are C++. It has no setting for that.
// This is the container that JupyterLab's module loader expects of a prebuilt extension.
(() => {
  let shared;
  window._JUPYTERLAB ??= {};
  window._JUPYTERLAB["warpbook-cuda"] = {
    init: (scope) => void (shared = scope),
    get: async () => {
      const [provider] = Object.values(shared["@jupyterlab/codemirror"]);
      const { IEditorLanguageRegistry } = (await provider.get())();
      const plugin = {
        id: "warpbook-cuda:language",
        autoStart: true,
        requires: [IEditorLanguageRegistry],
        activate: (_, languages) => languages.findByName("C++").extensions.push("cu", "cuh"),
      };
      return () => ({ __esModule: true, default: plugin });
    },
  };
})();
