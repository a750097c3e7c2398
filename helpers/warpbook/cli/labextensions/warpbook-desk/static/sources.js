// Keeps each open source file and its copy on disk in step, and loses the text of neither.

import { backUp, stat } from "./disk.js";
import { Notification, PathExt } from "./jupyterlab.js";

const POLL_MILLISECONDS = 1000;

const openSources = new Map();

export const isSource = (editor) => /\.(cu|cuh|h|hpp)$/.test(editor.context.path);

export function keepInStep(editor, contents) {
  openSources.set(editor, new OpenSource(editor, contents));
  editor.disposed.connect(() => openSources.delete(editor));
}

/** Resolves once every edit is on disk. Calls resolve in the order in which they were made. */
export function saveSources() {
  return inTurn(async () => {
    for (const source of openSources.values()) await source.saveEdits();
  });
}

// One job at a time, or a save of ours would look like a change by another program.
let lastJob = Promise.resolve();

function inTurn(job) {
  const result = lastJob.then(job);
  lastJob = result.catch(() => {});
  return result;
}

class OpenSource {
  constructor(editor, contents) {
    this.editor = editor;
    this.context = editor.context;
    this.contents = contents;

    // Ctrl+S and autosave follow the disk first too, so JupyterLab never finds a conflict.
    this.plainSave = this.context.save.bind(this.context);
    this.context.save = () => inTurn(() => this.followDisk().then(() => this.write()));

    // So a command in a terminal, inside JupyterLab or outside, finds the file as it was left.
    // JupyterLab shows a dialog of its own when a save fails.
    editor.node.addEventListener("focusout", () => saveSources().catch(console.warn));
    this.watchDisk();
  }

  async saveEdits() {
    if (!this.context.model.dirty) return;
    try {
      await this.followDisk();
      if (this.context.model.dirty) await this.write();
    } catch (cause) {
      throw new Error(`${this.name} could not be saved, so nothing was run.`, { cause });
    }
  }

  async write() {
    const { model } = this.context;
    const text = model.toString();
    await this.plainSave();
    // JupyterLab counts what was typed during a save as saved.
    if (model.toString() !== text) model.dirty = true;
  }

  get name() {
    return PathExt.basename(this.context.path);
  }

  async watchDisk() {
    while (!this.editor.isDisposed) {
      if (!document.hidden) await inTurn(() => this.followDisk()).catch(console.warn);
      await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
    }
  }

  /** Shows what another program, such as `warpbook reset`, has written to the file. */
  async followDisk() {
    if (!this.context.isReady || this.editor.isDisposed) return;
    const onDisk = await stat(this.contents, this.context.path);
    if (!onDisk || this.editor.isDisposed) return; // a save writes a deleted file again
    // The time, and not the content: a reset may write what the file held already.
    if (onDisk.last_modified === this.context.contentsModel.last_modified) return;

    const textArea = this.editor.content.editor;
    textArea.setOption("readOnly", true); // a key pressed now would be in neither copy
    try {
      if (this.context.model.dirty) await this.keepUnsaved();
      await this.context.revert();
    } finally {
      textArea.setOption("readOnly", false);
    }
  }

  async keepUnsaved() {
    const path = await backUp(this.contents, this.name, this.context.model.toString());
    Notification.info(`${this.name} changed on disk. Your unsaved text is in ${path}`, {
      autoClose: 15_000,
    });
  }
}
