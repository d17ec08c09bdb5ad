// Which image is on screen. The next one is fetched ahead, so that it shows at once however busy the server is.
import { byId } from "../../report/static/drawing.js";
import { loadPhoto, request, session } from "./api.js";
import { canvas, release } from "./canvas.js";
import { register } from "./commands.js";
import { Edits } from "./edits.js";
import { flush, send } from "./outbox.js";
import { editing, redraw } from "./tools.js";
import { fit } from "./viewport.js";

/**
 * @import { ImageView } from "./api.js"
 * @import { Change } from "./outbox.js"
 * @typedef {{ view: ImageView, photo: HTMLImageElement | string }} Loaded
 */

const HINT = "Mend what is wrong, then accept. Accepting says that every object here has its box.";
/** What the user did with each image that was left, oldest first. @type {Change[]} */
const trail = [];
/** @type {ImageView | undefined} */
let current;
/** The last image that was accepted or skipped. @type {ImageView | undefined} */
let left;
/** The next image; null if there is none, and undefined if it is not known yet. @type {Loaded | null | undefined} */
let upcoming;
/** Counts the images shown, so that a late answer about an earlier one is dropped. */
let turn = 0;

/** @param {string} text @param {boolean} [warns] */
const hint = (text, warns) => Object.assign(byId("hint"), { textContent: text, className: warns ? "warn" : "" });
/** @param {number[]} labels */
const named = (labels) => labels.map((label) => `“${session.status.classes[label]}”`).join(", ");
/** @param {Change["kind"]} kind @param {ImageView} view @returns {Change} */
const change = (kind, { digest, revision }) => ({ kind, digest, revision });

/** @param {string} path @param {unknown} [body] @returns {Promise<Loaded | null>} */
async function load(path, body) {
  if (!(await flush())) throw new Error("Other images must wait until your changes are saved.");
  const view = await request(path, body);
  return view && { view, photo: await loadPhoto(view) };
}

/** @param {ImageView} view */
function reason({ draft, corrected, drawn, doubts, tags, unsorted }) {
  if (draft) return "Your unfinished edits are back. Accept them, or undo them.";
  if (unsorted) return "Not sorted yet, so these boxes are predicted. Accept once every object has its box.";
  if (corrected.length && !doubts.length && tags.every((label) => corrected.includes(label)))
    return "You have reviewed this image.";
  const [wrong, missing] = [true, false].map((tagged) => doubts.filter((label) => tags.includes(label) === tagged));
  if (wrong.length) return `Tagged ${named(wrong)}, but does not look like it. Draw the object if tagbox missed it.`;
  if (missing.length) return `Not tagged ${named(missing)}, but looks like it. Box the object if it is there.`;
  return drawn ? "Drawn at random, to measure how good the boxes are." : "Chosen because tagbox can learn much here.";
}

/** @param {Edits} edits */
function keepDraft(edits) {
  send({ ...change("draft", edits.view), ...(edits.position ? edits.state : {}) });
  hint(HINT);
  redraw();
}

/** @param {Loaded | null} loaded */
function show(loaded) {
  const { view, photo = "Every image is reviewed. The overview has the export." } = loaded ?? {};
  [current, upcoming, canvas.edits, canvas.bare] = [view, undefined, undefined, false];
  turn++;
  if (view && typeof photo !== "string") {
    const edits = new Edits(view, () => keepDraft(edits));
    Object.assign(canvas, {
      edits,
      photo,
      label: [...edits.unsettled, ...view.doubts, ...view.tags, view.boxes[0]?.label ?? canvas.label][0],
    });
    fit(view.size);
  }
  Object.assign(byId("cover"), {
    hidden: typeof photo !== "string",
    textContent: typeof photo === "string" ? photo : "",
  });
  byId("name").textContent = view?.name ?? "";
  byId("reason").textContent = view ? reason(view) : "";
  hint(canvas.edits ? HINT : "");
  release();
  lookAhead();
}

/** Whatever goes wrong here goes wrong again, and is told, when the image is needed. */
async function lookAhead() {
  const [asked, view] = [turn, current];
  const loaded = view && (await load("next", [view.digest]).catch(() => undefined));
  if (asked === turn) upcoming = loaded;
}

/** Nothing can be edited while another image is on its way. @param {string} path @param {unknown} [body] */
async function fetchAndShow(path, body) {
  const [edits, asked] = [canvas.edits, ++turn];
  canvas.edits = undefined;
  try {
    const loaded = await load(path, body);
    if (asked === turn) show(loaded);
  } finally {
    if (asked === turn) canvas.edits = edits;
  }
}

/** If the next image cannot be had, this one stays, and may be left again. @param {Change} made */
async function advance(made) {
  if (left === current) trail.pop();
  left = current;
  trail.push(made);
  send(made);
  if (upcoming) show(upcoming);
  else await fetchAndShow("next", []);
}

/** @param {Edits} edits */
async function accept(edits) {
  const { view, unsettled } = edits;
  if (!unsettled.length)
    return advance({ ...change("submit", view), ...edits.state, shown: view.boxes, drawn: view.drawn });
  [canvas.label, edits.selected] = [unsettled[0], undefined];
  hint(
    `This image is tagged ${named(unsettled.slice(0, 1))}. Draw its box, press N if it is not here, or S to skip.`,
    true,
  );
}

async function back() {
  await open(/** @type {Change} */ (trail.at(-1)).digest);
  trail.pop();
}

/** With no edit left to undo, it takes back the last image's acceptance, and keeps its edits as a draft. */
async function undo() {
  const last = trail.at(-1);
  if (canvas.edits?.position) return canvas.edits.travel(-1);
  if (last?.kind === "submit") {
    const edited = JSON.stringify(last.boxes) !== JSON.stringify(last.shown);
    send({ ...last, kind: "undo" }, { ...last, kind: "draft", boxes: edited ? last.boxes : undefined });
    last.kind = "undo";
  }
  await back();
}

/** @param {Edits} edits */
function withdraw({ view }) {
  send(change("withdraw", view));
  return open(view.digest);
}

/** @param {string} digest */
export const open = (digest) => fetchAndShow(`images/${digest}`);

/** The grid may have accepted the image on screen. */
export async function enter() {
  const view = current && (await flush()) ? await request(`images/${current.digest}`).catch(() => undefined) : current;
  await (view && view.revision === current?.revision ? lookAhead() : fetchAndShow("next", []));
}

/** The model has changed. That may change the next image, but of this one only the evidence. */
export async function refresh() {
  const view = current;
  if (!view) return trail.length ? undefined : enter();
  await lookAhead();
  view.maps = (await request(`images/${view.digest}`)).maps;
  redraw();
}

register("Images", [
  { title: "Back", keys: ["b"], run: back, enabled: () => trail.length > 0 },
  { title: "Undo", keys: ["z", "Ctrl+z"], run: undo, enabled: () => Boolean(canvas.edits?.position || trail.length) },
  editing("Redo", ["y", "Ctrl+y", "Ctrl+Shift+z"], (edits) => edits.travel(1), {
    needs: (edits) => edits.states[edits.position + 1],
  }),
  editing("Withdraw", ["w"], withdraw, {
    needs: ({ view }) => view.corrected.length,
  }),
  {
    title: "Skip",
    keys: ["s"],
    run: () => current && advance(change("skip", current)),
    enabled: () => Boolean(current),
  },
  editing("Accept", ["Enter", "a"], accept),
]);
