// What the desk takes from JupyterLab's own packages, which the running page shares with it.

async function shared(name) {
  const [provider] = Object.values(window._JUPYTERLAB["warpbook-desk"].sharedPackages[name]);
  return (await provider.get())();
}

export const { ILabShell } = await shared("@jupyterlab/application");
export const { Notification } = await shared("@jupyterlab/apputils");
export const { IEditorLanguageRegistry } = await shared("@jupyterlab/codemirror");
export const { PathExt } = await shared("@jupyterlab/coreutils");
export const { IEditorTracker } = await shared("@jupyterlab/fileeditor");
export const { INotebookCellExecutor, INotebookTracker, NotebookActions, runCell } =
  await shared("@jupyterlab/notebook");
export const { CommandToolbarButton, runIcon } = await shared("@jupyterlab/ui-components");
