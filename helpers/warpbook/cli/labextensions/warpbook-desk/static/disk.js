// The workspace's files, through Jupyter's contents service.

import { PathExt } from "./jupyterlab.js";

const BACKUPS = "backups";

/** A file's size and times, or null if there is no such file. */
export async function stat(contents, path) {
  try {
    return await contents.get(path, { content: false });
  } catch (error) {
    if (error.response?.status === 404) return null;
    throw error;
  }
}

/** Writes the text beside the backups that `warpbook reset` makes. Returns its path. */
export async function backUp(contents, name, content) {
  const extension = PathExt.extname(name);
  const path = `${BACKUPS}/${PathExt.basename(name, extension)}.${timeStamp()}${extension}`;
  await contents.save(BACKUPS, { type: "directory" });
  await contents.save(path, { type: "file", format: "text", content });
  return path;
}

/** Local time, to the millisecond, so that no other backup has the name. */
function timeStamp() {
  const now = new Date();
  const local = new Date(now - now.getTimezoneOffset() * 60_000);
  return local.toISOString().replace("T", "_").replace(/[:.]/g, "-").replace("Z", "");
}
