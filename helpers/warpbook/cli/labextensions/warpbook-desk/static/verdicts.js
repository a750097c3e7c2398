// Runs a puzzle's check and picture in its lesson, and brings both into view.

import { Notification, NotebookActions, PathExt } from "./jupyterlab.js";
import { stat } from "./disk.js";
import { saveSources } from "./sources.js";

const PUZZLE_FILE = /^cuda_src\/puzzles\/(?<chapter>[^/]+)\/(?<name>[\w-]+)\.cu$/;
const LESSONS = "notebooks";
const MARGIN = 6; // pixels
const LEAST_VERDICT = 170; // pixels: the headline, the finding and its line of code
const LEAST_SCALE = 0.85; // a picture is made smaller than this only to show the least verdict

export class Verdicts {
  constructor(app, layout) {
    this.app = app;
    this.layout = layout;
    this.lastPuzzle = null;
    this.isRunning = false;
    this.waiting = null;
  }

  /** For a header, the verdict is that of the puzzle that was checked last. */
  async show(editor) {
    const path = editor.context.path;
    editor.content.editor.focus();
    await saveSources();
    const puzzle = path.endsWith(".cu") ? path.match(PUZZLE_FILE)?.groups : this.lastPuzzle;
    if (!puzzle) {
      const message = `${PathExt.basename(path)} is saved. It is not a puzzle's file.`;
      Notification.info(message, { autoClose: 5000 });
      return;
    }
    this.lastPuzzle = this.waiting = puzzle;
    if (!this.isRunning) await this.runWaiting();
  }

  /** However often the key is pressed during a check, one more check follows. */
  async runWaiting() {
    this.isRunning = true;
    try {
      while (this.waiting) {
        const puzzle = this.waiting;
        this.waiting = null;
        await this.run(puzzle);
      }
    } finally {
      this.isRunning = false;
    }
  }

  async run({ chapter, name }) {
    const path = `${LESSONS}/${chapter}.ipynb`;
    await createIfMissing(this.app.serviceManager.contents, path);
    const lesson = await this.layout.open(path);
    await lesson.revealed;
    const notebook = lesson.content;
    const [check, picture] = cellsOf(notebook, name);
    notebook.activeCellIndex = notebook.widgets.indexOf(picture); // the lesson goes on from here
    notebook.deselectAll();
    picture.model.clearExecution(); // the old picture must not stand under the new verdict
    await bringIntoView(notebook, check, picture);
    await importWarpbook(lesson.sessionContext);
    for (const cell of [check, picture]) {
      const hasRun = await NotebookActions.runCells(notebook, [cell], lesson.sessionContext);
      if (lesson.isDisposed) return;
      await bringIntoView(notebook, check, picture);
      if (!hasRun) return;
    }
  }
}

/** A teacher's course may have no notebook for a chapter. */
async function createIfMissing(contents, path) {
  if (await stat(contents, path)) return;
  const kernelspec = { name: "python3", display_name: "Python 3" };
  // A notebook with no cell would take the keyboard from the editor.
  const cells = [{ cell_type: "markdown", id: "title", metadata: {}, source: "# Checks" }];
  const content = { cells, metadata: { kernelspec }, nbformat: 4, nbformat_minor: 5 };
  await contents.save(LESSONS, { type: "directory" });
  await contents.save(path, { type: "notebook", format: "json", content });
}

/** The puzzle's `wb.check` cell and the `wb.draw` cell below it. A missing one is added. */
function cellsOf(notebook, name) {
  const sources = notebook.widgets.map((cell) => cell.model.sharedModel.getSource().trim());
  const add = (index, source) =>
    notebook.model.sharedModel.insertCell(index, {
      cell_type: "code",
      source,
      metadata: { trusted: true },
    });
  const isCall = (verb) => (source) => new RegExp(`^wb\\.${verb}\\(["']${name}["']`).test(source);

  let index = sources.findIndex(isCall("check"));
  if (index < 0) {
    index = sources.findIndex(isCall("show")) + 1 || sources.length;
    add(index, `wb.check("${name}")`);
    sources.splice(index, 0, "");
  }
  if (!isCall("draw")(sources[index + 1])) add(index + 1, `wb.draw("${name}")`);
  return notebook.widgets.slice(index, index + 2);
}

/** The lesson's first cell may not have run. The kernel takes its requests in order. */
async function importWarpbook(sessionContext) {
  await sessionContext.ready;
  const kernel = sessionContext.session?.kernel ?? (await sessionContext.changeKernel({}));
  kernel.requestExecute({ code: "import warpbook as wb", silent: true });
}

async function bringIntoView(notebook, check, picture) {
  await notebook.scrollToItem(notebook.widgets.indexOf(check), "start");
  const verdict = check.outputArea.node.querySelector(".jp-OutputArea-output");
  const image = picture.outputArea.node.querySelector("img, svg");
  await image?.decode?.(); // until then it has no height
  if (verdict && image) fit(verdict, image, notebook.outerNode.clientHeight - MARGIN);
  (verdict ?? check.node).scrollIntoView({ block: "start" });
}

/** Where the pane cannot hold both, the picture shrinks a little, and then the verdict scrolls. */
function fit(verdict, image, paneHeight) {
  const [above, below] = [verdict.getBoundingClientRect(), image.getBoundingClientRect()];
  const room = paneHeight - (below.top - above.bottom);
  const wanted = Math.max(room - above.height, below.height * LEAST_SCALE);
  const height = Math.min(below.height, wanted, room - Math.min(above.height, LEAST_VERDICT));
  limitHeight(image, height);
  limitHeight(verdict, room - height);
}

function limitHeight(node, pixels) {
  node.classList.add("warpbook-fitted");
  node.style.maxHeight = `${Math.ceil(pixels)}px`;
}
