// Changes on their way to the disk. The browser stores them until the server has, so that they outlast both.
import { byId, plural } from "../../report/static/drawing.js";
import { request, session } from "./api.js";
import { notify } from "./notices.js";

/**
 * @import { Box } from "../../report/static/drawing.js"
 * @typedef {{ kind: "submit" | "draft" | "skip" | "undo" | "withdraw", digest: string, revision: number,
 *   boxes?: Box[], absent?: number[], shown?: Box[], drawn?: boolean, label?: number }} Change
 */

const RETRY_MS = 2000;
const tab = crypto.randomUUID();
/** @type {Change[]} */
let waiting = [];
let sending = Promise.resolve();
let failure = "";

function store() {
  const key = `${session.status.key} ${tab}`;
  let kept = "This browser keeps them for the next review of this folder.";
  try {
    if (waiting.length) localStorage.setItem(key, JSON.stringify(waiting));
    else localStorage.removeItem(key);
  } catch {
    kept = "Keep this tab open.";
  }
  const [text, className] = failure
    ? ["Not saved", "warn"]
    : waiting.length
      ? ["Saving…", "muted"]
      : ["✓ Saved", "good"];
  Object.assign(byId("saving"), { textContent: text, className });
  notify("saving", failure && `Not saved yet: ${plural(waiting.length, "change")}. ${kept} ${failure}`);
}

async function deliver() {
  const changes = waiting;
  if (!changes.length) return;
  try {
    for (const message of await request("changes", changes)) notify(message, message);
    [waiting, failure] = [waiting.filter((change) => !changes.includes(change)), ""];
  } catch (error) {
    failure = /** @type {Error} */ (error).message;
  }
  store();
}

/** Wait for the changes made so far. Returns whether they are on disk. */
export async function flush() {
  sending = sending.then(deliver);
  await sending;
  return !failure;
}

/** A change makes an earlier draft of its image needless, unless it only skips the image. @param {Change[]} changes */
export function send(...changes) {
  const replaced = new Set(changes.filter(({ kind }) => kind !== "skip").map(({ digest }) => digest));
  waiting = [...waiting.filter(({ kind, digest }) => kind !== "draft" || !replaced.has(digest)), ...changes];
  store();
  return flush();
}

/** Take over what earlier tabs on this folder could not save, and keep trying whatever fails. */
export function openOutbox() {
  try {
    for (const key of Object.keys(localStorage).filter((key) => key.startsWith(`${session.status.key} `))) {
      waiting.push(...JSON.parse(localStorage.getItem(key) ?? "[]"));
      localStorage.removeItem(key);
    }
  } catch {
    // A browser that stores nothing has nothing to take over.
  }
  if (waiting.length)
    notify("earlier", `An earlier tab left ${plural(waiting.length, "change")} unsaved, which this one took over.`);
  addEventListener("beforeunload", (event) => failure && event.preventDefault());
  setInterval(() => failure && flush(), RETRY_MS);
  return send();
}
