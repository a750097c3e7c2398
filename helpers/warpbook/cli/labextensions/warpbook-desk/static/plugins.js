// Joins the parts of the desk to JupyterLab.

import {
  CommandToolbarButton,
  IEditorLanguageRegistry,
  IEditorTracker,
  ILabShell,
  INotebookCellExecutor,
  INotebookTracker,
  Notification,
  runCell,
  runIcon,
} from "./jupyterlab.js";
import { Layout } from "./layout.js";
import { isSource, keepInStep, saveSources } from "./sources.js";
import { Verdicts } from "./verdicts.js";

const CHECK = "warpbook:check";

const complain = (error) => Notification.error(error.message, { autoClose: 10_000 });

const highlighting = {
  id: "warpbook-desk:highlighting",
  description: "Highlights .cu and .cuh files as C++. JupyterLab has no setting for that.",
  autoStart: true,
  requires: [IEditorLanguageRegistry],
  activate: (_, languages) => languages.findByName("C++").extensions.push("cu", "cuh"),
};

const cellExecutor = {
  id: "warpbook-desk:cell-executor",
  description: "Runs a cell once the edited source files are saved.",
  autoStart: true,
  provides: INotebookCellExecutor,
  activate: () => ({
    async runCell(options) {
      try {
        await saveSources();
      } catch (error) {
        complain(error);
        return false;
      }
      return runCell(options);
    },
  }),
};

const desk = {
  id: "warpbook-desk:desk",
  description: "The lesson on the left, one editor on the right, and one key to a verdict.",
  autoStart: true,
  requires: [ILabShell, IEditorTracker, INotebookTracker],
  activate(app, shell, editors, notebooks) {
    addStyles();
    const layout = new Layout(app, shell, editors, notebooks);
    const verdicts = new Verdicts(app, layout);

    app.commands.addCommand(CHECK, {
      label: "Save and check (Shift+Enter)",
      caption: "Save this file, and show its verdict and picture in the lesson",
      icon: runIcon,
      execute: () => verdicts.show(editors.currentWidget).catch(complain),
    });

    editors.widgetAdded.connect((_, editor) => {
      if (!isSource(editor)) return;
      onRunKey(editor.content.editor.host, () => app.commands.execute(CHECK));
      const button = new CommandToolbarButton({ commands: app.commands, id: CHECK });
      editor.toolbar.addItem(CHECK, button);
      keepInStep(editor, app.serviceManager.contents);
    });
    layout.start().catch(complain);
  },
};

/** The keys that run a cell. Some versions of the editor keep Shift+Enter from a key binding. */
function onRunKey(node, action) {
  const listener = (event) => {
    if (event.key !== "Enter" || !(event.shiftKey || event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    event.stopPropagation();
    action();
  };
  node.addEventListener("keydown", listener, { capture: true });
}

function addStyles() {
  const link = document.createElement("link");
  link.rel = "stylesheet";
  link.href = new URL("desk.css", import.meta.url);
  document.head.append(link);
}

export default [highlighting, cellExecutor, desk];
