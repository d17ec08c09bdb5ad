// The editor's commands for boxes and for the view, and its list of classes.
import { byId, coloured, element, plural } from "../../report/static/drawing.js";
import { session } from "./api.js";
import { ALL_SIDES, canvas, paint, release, runnersUp } from "./canvas.js";
import { ARROWS, button, DIGITS, keyCap, register, updateButtons } from "./commands.js";
import { area, shifted } from "./edits.js";
import { centre, fit, pan, reveal, scale, zoom } from "./viewport.js";

/**
 * @import { Command } from "./commands.js"
 * @import { Edits } from "./edits.js"
 */

/** In pixels on screen. */
const [NUDGE, PAN, NEW_SIDE] = [3, 60, 90];

/** Of the selected and the hovered box, the first that is no runner-up. @param {Edits} edits */
const chosen = (edits) => [edits.selected, canvas.hovered].find((box) => box && edits.state.boxes.includes(box));
/** @param {Edits} edits */
const selectedBox = (edits) => edits.state.boxes.find((box) => box === edits.selected);
/** @param {Edits} edits */
const chosenOther = (edits) => [edits.selected, canvas.hovered].find((box) => box && runnersUp().includes(box));

/** Choose the class of new boxes, and give it to the selected one. @param {Edits} edits @param {number} label */
function setClass(edits, label) {
  const box = selectedBox(edits);
  if (label >= session.status.classes.length) return;
  canvas.label = label;
  if (box && box.label !== label) edits.replace((each) => each === box, { ...box, label });
  redraw();
  byId("classes").children[label].scrollIntoView({ block: "nearest" });
}

/** @param {Edits} edits @param {number} step */
function select(edits, step) {
  const all = [...edits.state.boxes, ...runnersUp()];
  const at = edits.selected ? all.indexOf(edits.selected) : -1;
  edits.selected = all.at((at < 0 ? Math.min(step, 0) : at + step) % all.length);
  if (edits.selected) reveal(edits.selected.xyxy);
}

/** @param {Edits} edits */
function deselect(edits) {
  edits.selected = undefined;
  release();
}

/** @param {Edits} edits @param {string} key */
function nudge(edits, key) {
  const [box, direction] = [selectedBox(edits), ARROWS[key.replace(/.*\+/, "")]];
  if (!box) return pan(direction.map((sign) => -sign * PAN));
  const shift = direction.map((sign) => (sign * NUDGE * (key.includes("Ctrl") ? 8 : 1)) / scale);
  const xyxy = shifted(box.xyxy, key.includes("Shift") ? [2, 3] : ALL_SIDES, shift, edits.view.size);
  if (area(xyxy) >= 1) edits.replace((each) => each === box, { ...box, xyxy });
}

/** @param {Edits} edits */
function addBox(edits) {
  const [[x, y], reach] = [centre(), NEW_SIDE / 2 / scale];
  edits.replace(() => false, {
    xyxy: shifted([x - reach, y - reach, x + reach, y + reach], [], [0, 0], edits.view.size),
    label: canvas.label,
  });
}

/** @param {Edits} edits @param {number} label */
function classRow(edits, label) {
  const { classes } = session.status;
  const [absent, count] = [edits.state.absent.includes(label), edits.count(label)];
  const needed = edits.unsettled.includes(label);
  const state = element(
    "small",
    needed ? "warn" : "muted",
    absent ? "not here" : needed ? "tagged, no box" : count ? plural(count, "box") : "",
  );
  const key = label < DIGITS.length ? [keyCap(DIGITS[label])] : [];
  const row = button(() => setClass(edits, label), element("span", "swatched", classes[label]), state, ...key);
  return Object.assign(coloured(row, label, classes.length), {
    ariaPressed: String(label === canvas.label),
    title: classes[label],
  });
}

/** @param {Edits} edits */
function describeSelection(edits) {
  const box = edits.selected ?? canvas.hovered;
  if (!box) return "Drag on the photo to draw one.";
  const [x0, y0, x1, y1] = box.xyxy;
  const kind = !edits.state.boxes.includes(box) ? "Runner-up" : box.score < 1 ? "Proposed" : "Yours";
  return `${kind}: ${session.status.classes[box.label]}, ${Math.round(x1 - x0)} × ${Math.round(y1 - y0)}${box.score < 1 ? `, ${box.score.toFixed(2)}` : ""}`;
}

export function redraw() {
  const { edits } = canvas;
  const list = byId("classes");
  const focused = [...list.children].findIndex((row) => row.matches(":focus"));
  canvas.label = edits?.selected?.label ?? canvas.label;
  list.replaceChildren(...(edits ? session.status.classes.map((_, label) => classRow(edits, label)) : []));
  /** @type {HTMLElement | undefined} */ (list.children[focused])?.focus();
  byId("selection").textContent = edits ? describeSelection(edits) : "";
  paint();
  updateButtons();
}

/**
 * A command that needs an image on screen.
 * @param {string} title @param {string[]} keys @param {(edits: Edits, key: string) => unknown} run
 * @param {Partial<Command> & { needs?: (edits: Edits) => unknown }} [more]
 * @returns {Command}
 */
export const editing = (title, keys, run, { needs = () => true, ...more } = {}) => ({
  title,
  keys,
  run: async (key) => {
    await run(/** @type {Edits} */ (canvas.edits), key);
    redraw();
  },
  enabled: () => Boolean(canvas.edits && needs(canvas.edits)),
  ...more,
});

/** @param {string} title @param {string} key @param {"others" | "evidence" | "bare"} name @param {(edits: Edits) => unknown} [needs] */
const toggle = (title, key, name, needs) =>
  editing(title, [key], () => (canvas[name] = !canvas[name]), { pressed: () => canvas[name], needs });
/** @param {string[]} prefixes */
const arrows = (...prefixes) => prefixes.flatMap((prefix) => Object.keys(ARROWS).map((key) => prefix + key));

canvas.changed = redraw;
register("Boxes", [
  editing(
    "Delete the box",
    ["x", "Delete", "Backspace"],
    (edits) => {
      const box = chosen(edits);
      edits.replace((each) => each === box);
    },
    { needs: chosen },
  ),
  editing("Delete all of the class", ["c"], (edits) => edits.replace((box) => box.label === canvas.label), {
    needs: (edits) => edits.count(canvas.label),
  }),
  editing("This class is not here", ["n"], (edits) => edits.toggleAbsent(canvas.label), {
    pressed: () => Boolean(canvas.edits?.state.absent.includes(canvas.label)),
  }),
  editing("Take the runner-up", ["t"], (edits) => edits.take(chosenOther(edits) ?? runnersUp()[0]), {
    needs: () => runnersUp().length,
  }),
  editing("New box", ["d"], addBox),
  editing("Select the next", ["j"], (edits) => select(edits, 1), { repeats: true }),
  editing("Select the previous", ["k"], (edits) => select(edits, -1), { repeats: true, keyOnly: true }),
  editing("Select none", ["Escape"], deselect, { keyOnly: true }),
  editing("Move (far with Ctrl), or pan", arrows("", "Ctrl+"), nudge, { shown: "Arrows", repeats: true }),
  editing("Resize (far with Ctrl)", arrows("Shift+", "Ctrl+Shift+"), nudge, { shown: "Shift+Arrows", repeats: true }),
  editing("Set the class", DIGITS, (edits, key) => setClass(edits, DIGITS.indexOf(key)), { shown: "1 to 0" }),
  editing(
    "Previous or next class",
    [",", "."],
    (edits, key) => {
      const count = session.status.classes.length;
      setClass(edits, (canvas.label + (key === "." ? 1 : count - 1)) % count);
    },
    { shown: ", .", repeats: true },
  ),
]);
register("View", [
  toggle("Runners-up", "r", "others"),
  toggle("Evidence", "e", "evidence", (edits) => canvas.evidence || edits.view.maps[canvas.label]),
  toggle("Hide the boxes", "h", "bare"),
  editing("Zoom in", ["+", "="], () => zoom(1.5), { repeats: true }),
  editing("Zoom out", ["-"], () => zoom(1 / 1.5), { repeats: true, keyOnly: true }),
  editing("Zoom to the box", ["v"], (edits) => edits.selected && reveal(edits.selected.xyxy, true), {
    needs: (edits) => edits.selected,
  }),
  editing("Fit the photo", ["f"], () => fit()),
]);
