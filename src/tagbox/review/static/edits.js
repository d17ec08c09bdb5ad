// The boxes of the image on screen, with undo. Boxes are never changed in place.

/**
 * @import { Box } from "../../report/static/drawing.js"
 * @import { Draft, ImageView } from "./api.js"
 */

/** A runner-up that overlaps a box by more than this is another outline of the same object. */
const SAME_OBJECT = 0.3;

/** @param {number[]} xyxy */
export const area = ([x0, y0, x1, y1]) => Math.max(x1 - x0, 0) * Math.max(y1 - y0, 0);

/** @param {number[]} a @param {number[]} b */
function iou(a, b) {
  const shared = area(a.map((value, side) => (side < 2 ? Math.max : Math.min)(value, b[side])));
  return shared / (area(a) + area(b) - shared);
}

/**
 * A box after some of its sides have moved. It stays in the image, and keeps its size if all sides move.
 * @param {number[]} xyxy @param {number[]} sides Indices into `xyxy`. @param {number[]} shift @param {number[]} size
 */
export function shifted(xyxy, sides, shift, size) {
  const bounded = shift.map((step, axis) => Math.min(Math.max(step, -xyxy[axis]), size[axis] - xyxy[axis + 2]));
  const moved = xyxy.map(
    (value, side) => value + (sides.includes(side) ? (sides.length === 4 ? bounded : shift)[side % 2] : 0),
  );
  const [x0, y0, x1, y1] = moved.map((value, side) =>
    Math.min(Math.max(Math.round(100 * value) / 100, 0), size[side % 2]),
  );
  return [Math.min(x0, x1), Math.min(y0, y1), Math.max(x0, x1), Math.max(y0, y1)];
}

export class Edits {
  /** @param {ImageView} view @param {() => void} changed */
  constructor(view, changed) {
    this.view = view;
    this.changed = changed;
    const saved = {
      boxes: view.boxes,
      absent: view.corrected.filter((label) => !view.boxes.some((box) => box.label === label)),
    };
    /** @type {Draft[]} */
    this.states = view.draft ? [saved, view.draft] : [saved];
    this.position = this.states.length - 1;
    /** A box or a runner-up. @type {Box | undefined} */
    this.selected = undefined;
  }

  get state() {
    return this.states[this.position];
  }

  /** The runners-up that have not been taken. */
  get others() {
    const { boxes, absent } = this.state;
    return this.view.others.filter(
      ({ xyxy, label }) =>
        !absent.includes(label) && !boxes.some((box) => box.label === label && iou(box.xyxy, xyxy) > 0.9),
    );
  }

  /** The tags that have neither a box nor the word that the class is not here. */
  get unsettled() {
    return this.view.tags.filter((label) => !this.state.absent.includes(label) && !this.count(label));
  }

  /** @param {number} label */
  count(label) {
    return this.state.boxes.filter((box) => box.label === label).length;
  }

  /** Remove some boxes, and add and select one of the user's. @param {(box: Box) => boolean} leaves @param {Omit<Box, "score">} [added] */
  replace(leaves, added) {
    this.selected = added && { ...added, score: 1 };
    const boxes = [...this.state.boxes.filter((box) => !leaves(box)), ...(this.selected ? [this.selected] : [])];
    this.#push({ boxes, absent: this.state.absent.filter((label) => label !== added?.label) });
  }

  /** It takes the place of tagbox's box on the same object. @param {Box} other */
  take(other) {
    this.replace((box) => box.label === other.label && box.score < 1 && iou(box.xyxy, other.xyxy) > SAME_OBJECT, other);
  }

  /** Say that a class is not here, or take that back. @param {number} label */
  toggleAbsent(label) {
    const { boxes, absent } = this.state;
    this.selected = undefined;
    this.#push({
      boxes: boxes.filter((box) => box.label !== label),
      absent: absent.includes(label) ? absent.filter((other) => other !== label) : [...absent, label],
    });
  }

  /** Undo with -1, and redo with 1. @param {number} step */
  travel(step) {
    this.position += step;
    this.selected = undefined;
    this.changed();
  }

  /** @param {Draft} state */
  #push(state) {
    this.states.splice(++this.position, Infinity, state);
    this.changed();
  }
}
