// The photo with its boxes, and what the pointer does to them.
import { arrangeLabels, byId, element, evidence, outline } from "../../report/static/drawing.js";
import { session } from "./api.js";
import { area, shifted } from "./edits.js";
import { pan, pointed, scale } from "./viewport.js";

/**
 * @import { Box } from "../../report/static/drawing.js"
 * @import { Edits } from "./edits.js"
 * @typedef {{ box?: Box, other?: Box, sides: number[] }} Target What a click would take, and the sides that a drag would move.
 */

export const ALL_SIDES = [0, 1, 2, 3];
/** In pixels on screen: how near an edge can be grabbed, and how far a press must move to be a drag. */
const [REACH, LEAST_DRAG] = [8, 3];
/** @type {Record<string, string>} */
const CURSORS = { 0: "ew", 2: "ew", 1: "ns", 3: "ns", "0,1": "nwse", "2,3": "nwse", "0,3": "nesw", "1,2": "nesw" };
const [stage, frame] = [byId("stage"), byId("frame")];

/** What is on screen. `label` is the class of new boxes, and `changed` is told of a new selection. */
export const canvas = {
  edits: /** @type {Edits | undefined} */ (undefined),
  photo: /** @type {HTMLElement} */ (element("div", "")),
  hovered: /** @type {Box | undefined} */ (undefined),
  label: 0,
  others: true,
  evidence: false,
  bare: false,
  changed: () => {},
};
/** @type {{ from: number[], target: Target, panning: boolean, box?: Box } | undefined} */
let drag;
let spaceHeld = false;

export function paint() {
  const { edits, hovered } = canvas;
  if (!edits) return frame.replaceChildren();
  const { classes } = session.status;
  const active = drag?.box ?? hovered;
  /** @param {Box} box @param {boolean} other */
  const drawn = (box, other) => {
    const hot = box === active || box === edits.selected;
    const text = other && !hot ? "" : `${classes[box.label]}${box.score < 1 ? ` ${box.score.toFixed(2)}` : ""}`;
    const made = outline(box, [0, 0, ...edits.view.size], classes.length, text);
    const small = Math.sqrt(area(box.xyxy)) * scale < 4 * REACH;
    for (const [name, on] of Object.entries({ other, hot, small, selected: box === edits.selected }))
      made.classList.toggle(name, on);
    if (hot && !other) made.append(element("div", "handles", ...Array.from({ length: 9 }, () => element("i", ""))));
    return made;
  };
  const boxes = drag?.box
    ? [...edits.state.boxes.filter((box) => box !== drag?.target.box), drag.box]
    : edits.state.boxes;
  const maps = canvas.evidence ? Object.values(edits.view.maps[canvas.label] ?? {}).slice(-1) : [];
  frame.classList.toggle("bare", canvas.bare);
  frame.replaceChildren(
    canvas.photo,
    ...maps.map(evidence),
    ...runnersUp().map((box) => drawn(box, true)),
    ...boxes.map((box) => drawn(box, false)),
  );
  arrangeLabels(stage);
}

export const runnersUp = () => (canvas.others && canvas.edits?.others) || [];

/** The sides of a box that are near a point, all of them if it lies well inside, or none if it is outside. @param {Box} box @param {number[]} point */
function sidesAt({ xyxy }, point) {
  const depths = xyxy.map((value, side) => (side < 2 ? 1 : -1) * (point[side % 2] - value) * scale);
  const near = ALL_SIDES.filter(
    (side) => depths[side] < Math.min(REACH / 2, (depths[side] + depths[(side + 2) % 4]) / 5),
  );
  return Math.min(...depths) < -REACH ? [] : near.length ? near : ALL_SIDES;
}

/** The selected box wins at its edges, and else the smallest. A runner-up inside a box is taken by its edge. @param {PointerEvent} event @returns {Target} */
function targetOf(event) {
  const { edits } = canvas;
  if (!edits || event.shiftKey || canvas.bare) return { sides: [] };
  const point = pointed(event);
  /** @param {Box} box */
  const onEdge = (box) => sidesAt(box, point).length < 4;
  /** @param {Box[]} boxes */
  const under = (boxes) =>
    boxes.filter((box) => sidesAt(box, point).length).sort((a, b) => area(a.xyxy) - area(b.xyxy));
  const [boxes, others] = [under(edits.state.boxes), under(runnersUp())];
  const box = boxes.find((each) => each === edits.selected && onEdge(each)) ?? boxes.at(0);
  const other = !box ? (others.find(onEdge) ?? others[0]) : onEdge(box) ? undefined : others.find(onEdge);
  return { box, other, sides: box ? sidesAt(box, point) : [] };
}

/** @param {Target} target */
function hover({ box, other, sides }) {
  stage.style.cursor = spaceHeld
    ? "grab"
    : other && box
      ? "pointer"
      : !box
        ? "crosshair"
        : sides.length === 4
          ? "move"
          : `${CURSORS[sides.join()]}-resize`;
  if (canvas.hovered === (other ?? box)) return;
  canvas.hovered = other ?? box;
  canvas.changed();
}

stage.addEventListener("pointerdown", (event) => {
  stage.setPointerCapture(event.pointerId);
  drag = { from: pointed(event), target: targetOf(event), panning: spaceHeld || event.button > 0 };
});

stage.addEventListener("pointermove", (event) => {
  if (!drag || !canvas.edits) return hover(targetOf(event));
  const { from, target } = drag;
  const shift = pointed(event).map((value, axis) => value - from[axis]);
  if (drag.panning) return pan(shift.map((step) => step * scale));
  if (!drag.box && Math.hypot(...shift) * scale < LEAST_DRAG) return;
  const { xyxy, label } = target.box ?? { xyxy: [...from, ...from], label: canvas.label };
  drag.box = {
    xyxy: shifted(xyxy, target.box ? target.sides : [2, 3], shift, canvas.edits.view.size),
    label,
    score: 1,
  };
  paint();
});

stage.addEventListener("pointerup", () => {
  const [{ edits }, ended] = [canvas, drag];
  drag = undefined;
  if (!edits || !ended || ended.panning) return;
  const { box, target } = ended;
  if (!box && target.other) edits.take(target.other);
  else if (!box) edits.selected = target.box;
  else if (Math.min(box.xyxy[2] - box.xyxy[0], box.xyxy[3] - box.xyxy[1]) * scale >= LEAST_DRAG)
    edits.replace((each) => each === target.box, box);
  canvas.hovered = undefined;
  canvas.changed();
});

/** Drop the drag in hand, and forget what the pointer is over. */
export function release() {
  drag = canvas.hovered = undefined;
  canvas.changed();
}

for (const type of ["pointercancel", "pointerleave"]) stage.addEventListener(type, release);
stage.addEventListener("contextmenu", (event) => event.preventDefault());
addEventListener("keydown", ({ key }) => (spaceHeld ||= key === " "));
addEventListener("keyup", ({ key }) => (spaceHeld &&= key !== " "));
addEventListener("blur", () => (spaceHeld = false));
