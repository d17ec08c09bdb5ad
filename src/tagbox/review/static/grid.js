// The crops of one class, surest first, for accepting many images at once.
import { byId, coloured, crop, element, outline, staged } from "../../report/static/drawing.js";
import { imageUrl, request, session } from "./api.js";
import { ARROWS, button, DIGITS, keyCap, register, updateButtons } from "./commands.js";
import { open } from "./editor.js";
import { flush, send } from "./outbox.js";

/**
 * @import { ImageView } from "./api.js"
 * @import { Change } from "./outbox.js"
 */

const SIDE = 1600;
const cards = byId("cards");
/** The images that the user left out, by class. They wait for the editor. @type {Map<number, string[]>} */
const leftOut = new Map();
/** The pages that were accepted. @type {{ label: number, changes: Change[] }[]} */
const pages = [];
/** @type {ImageView[]} */
let views = [];
let [label, cursor, turn] = [0, 0, 0];

/** @param {number} index */
const isIn = (index) => cards.children[index].ariaPressed === "true";

/** @param {number} index */
function point(index) {
  cursor = Math.min(Math.max(index, 0), views.length - 1);
  for (const [at, card] of [...cards.children].entries()) card.classList.toggle("selected", at === cursor);
  cards.children[cursor]?.scrollIntoView({ block: "nearest" });
}

/** @param {number} index */
function toggle(index) {
  cards.children[index].ariaPressed = String(!isIn(index));
  point(index);
}

/** @param {ImageView} view @param {number} index */
function card(view, index) {
  const [src, count] = [imageUrl(view, SIDE), session.status.classes.length];
  const boxes = view.boxes.filter((box) => box.label === label);
  const whole = staged(
    src,
    view.size,
    boxes.map((box) => outline(box, [0, 0, ...view.size], count)),
  );
  const made = button(() => toggle(index), whole, ...boxes.map((box) => crop(src, view.size, box, count)));
  return Object.assign(made, { title: view.name, ariaLabel: view.name, ariaPressed: "true" });
}

/** A page is what fits the window, so that nothing is accepted unseen. @param {number} [wanted] */
export async function enter(wanted = label) {
  const [{ classes }, asked] = [session.status, ++turn];
  if (wanted >= classes.length) return;
  views = [];
  await flush();
  const found = await request(`grid/${wanted}`, leftOut.get(wanted) ?? []);
  if (asked !== turn) return;
  [label, views] = [wanted, found];
  byId("grid-classes").replaceChildren(
    ...classes.map((name, each) => {
      const made = button(
        () => enter(each),
        element("span", "swatched", name),
        ...(DIGITS[each] ? [" ", keyCap(DIGITS[each])] : []),
      );
      return Object.assign(coloured(made, each, classes.length), { ariaPressed: String(each === label) });
    }),
  );
  cards.replaceChildren(...views.map(card));
  cards.scrollTop = 0;
  const { bottom } = cards.getBoundingClientRect();
  for (const made of [...cards.children].slice(1).filter((each) => each.getBoundingClientRect().bottom > bottom))
    made.remove();
  views = views.slice(0, cards.children.length);
  point(0);
  updateButtons();
}

/** @param {boolean} accepts Whether the images that are still in are accepted, or left out too. */
function turnPage(accepts) {
  const seen = (/** @type {number} */ index) => Boolean(cards.children[index].querySelector("img")?.naturalWidth);
  const accepted = views.filter((_, index) => accepts && isIn(index) && seen(index));
  leftOut.set(label, [
    ...(leftOut.get(label) ?? []),
    ...views.filter((view) => !accepted.includes(view)).map((view) => view.digest),
  ]);
  /** @type {Change[]} */
  const changes = accepted.map(({ digest, revision, boxes }) => {
    return { kind: "submit", digest, revision, boxes, shown: boxes, label };
  });
  pages.push({ label, changes });
  send(...changes);
  return enter();
}

function undo() {
  const page = /** @type {(typeof pages)[0]} */ (pages.pop());
  leftOut.delete(page.label);
  send(...page.changes.map((change) => /** @type {Change} */ ({ ...change, kind: "undo" })));
  return enter(page.label);
}

async function edit() {
  await open(views[cursor].digest);
  location.hash = "editor";
}

const enabled = () => views.length > 0;
register("Grid", [
  { title: "Undo", keys: ["z", "Ctrl+z"], run: undo, enabled: () => pages.length > 0 },
  { title: "Leave out", keys: ["x", "Delete"], run: () => toggle(cursor), enabled },
  { title: "Edit", keys: ["e"], run: edit, enabled },
  { title: "Skip", keys: ["s"], run: () => turnPage(false), enabled },
  { title: "Accept the rest", keys: ["Enter", "a"], run: () => turnPage(true), enabled },
  {
    title: "Choose an image",
    keys: Object.keys(ARROWS),
    shown: "Arrows",
    run: (key) => point(cursor + (/Left|Up/.test(key) ? -1 : 1)),
    repeats: true,
  },
  { title: "Choose a class", keys: DIGITS, shown: "1 to 0", run: (key) => enter(DIGITS.indexOf(key)) },
  {
    title: "Previous or next class",
    keys: [",", "."],
    shown: ", .",
    run: (key) => enter(Math.max(label + (key === "." ? 1 : -1), 0)),
  },
]);
