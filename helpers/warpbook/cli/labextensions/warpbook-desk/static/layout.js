// Lessons go on the left. On the right is one editor, which each source file takes over.

import { isSource, saveSources } from "./sources.js";

const PUZZLE_LINK = /\]\(\.\.\/(cuda_src\/puzzles\/[^)]+\.cu)\)/;

export class Layout {
  constructor(app, shell, editors, notebooks) {
    this.app = app;
    this.shell = shell;
    this.editors = editors;
    this.notebooks = notebooks;
  }

  async start() {
    await this.app.restored; // a layout from the last visit stays as it was
    this.editors.widgetAdded.connect((_, editor) => whenAdded(() => this.placeEditor(editor)));
    this.notebooks.widgetAdded.connect((_, lesson) => whenAdded(() => this.placeLesson(lesson)));
    if (this.editors.find(isSource)) return;

    const lesson = this.notebooks.currentWidget ?? (await nextWidget(this.notebooks));
    await lesson.context.ready;
    const texts = Array.from(lesson.model.cells, (cell) => cell.sharedModel.getSource());
    const link = texts.join("\n").match(PUZZLE_LINK);
    if (link && !this.editors.find(isSource)) {
      this.shell.collapseLeft();
      await this.open(link[1]);
    }
  }

  /** Opens a document, or brings its tab to the front. The keyboard stays where it is. */
  async open(path) {
    let widget = this.notebooks.find((lesson) => lesson.context.path === path);
    if (!widget) {
      const current = this.shell.currentWidget;
      const options = { activate: false };
      widget = await this.app.commands.execute("docmanager:open", { path, options });
      current?.activate(); // some versions of JupyterLab ignore the option
    }
    await widget.context.ready;
    bringToFront(widget);
    return widget;
  }

  async placeEditor(editor) {
    if (!isSource(editor)) return;
    const earlier = this.editors.filter((other) => other !== editor && isSource(other));
    const lesson = this.notebooks.currentWidget;
    if (earlier.length > 0) this.move(editor, "tab-after", earlier[0]);
    else if (lesson) this.move(editor, "split-right", lesson);

    // If the file cannot be read, or the last one cannot be saved, the last one stays open.
    await editor.context.ready;
    await saveSources();
    for (const other of earlier) other.close();
  }

  placeLesson(lesson) {
    const editor = this.editors.find(isSource);
    if (!editor || !sharePane(lesson, editor)) return;
    const other = this.notebooks.find((each) => !sharePane(each, editor));
    if (other) this.move(lesson, "tab-after", other);
    else this.move(lesson, "split-left", editor);
  }

  move(widget, mode, beside) {
    const activate = this.shell.currentWidget === widget;
    this.shell.add(widget, "main", { mode, ref: beside.id, activate });
    bringToFront(widget);
  }
}

// A document's parent is the dock panel, which has a tab bar for each pane.

function sharePane(one, other) {
  const holdsBoth = ({ titles }) => titles.includes(one.title) && titles.includes(other.title);
  return Array.from(one.parent.tabBars()).some(holdsBoth);
}

function bringToFront(widget) {
  widget.parent.selectWidget(widget);
}

/** A tracker announces a widget just before the shell takes it in. */
function whenAdded(job) {
  Promise.resolve().then(job).catch(console.warn);
}

function nextWidget(tracker) {
  return new Promise((resolve) => tracker.widgetAdded.connect((_, widget) => resolve(widget)));
}
