// Zoom and pan. The frame is resized and not transformed, so that lines and labels keep their size.
import { arrangeLabels, byId } from "../../report/static/drawing.js";

const MARGIN = 24;
const MOST_SCALE = 40;
const [stage, frame] = [byId("stage"), byId("frame")];
let [size, corner, fitted] = [[1, 1], [0, 0], true];
/** Pixels on screen for each pixel of the photo. */
export let scale = 1;

const stageSize = () => [stage.clientWidth, stage.clientHeight];
const middle = () => stageSize().map((side) => side / 2);
/** @param {number[]} sides */
const fittingScale = (sides) =>
  Math.min(...stageSize().map((side, axis) => Math.max(side - 2 * MARGIN, 1) / sides[axis]));
/** @param {number[]} point On the stage. */
const toPhoto = (point) => point.map((value, axis) => (value - corner[axis]) / scale);
/** @param {MouseEvent} event */
const onStage = ({ clientX, clientY }) => [
  clientX - stage.getBoundingClientRect().left,
  clientY - stage.getBoundingClientRect().top,
];

/** Where the pointer is, in pixels of the photo. @param {MouseEvent} event */
export const pointed = (event) => toPhoto(onStage(event));
/** The middle of the stage, in pixels of the photo. */
export const centre = () => toPhoto(middle());

/** Bring a point of the photo to a point of the stage. The photo never leaves the stage's middle. @param {number[]} point @param {number[]} target @param {number} wanted */
function look(point, target, wanted) {
  const least = fittingScale(size);
  scale = Math.max(Math.min(wanted, MOST_SCALE), least);
  fitted = scale === least;
  corner = middle().map((half, axis) => {
    const length = size[axis] * scale;
    return fitted ? half - length / 2 : Math.min(Math.max(target[axis] - point[axis] * scale, half - length), half);
  });
  Object.assign(frame.style, {
    left: `${corner[0]}px`,
    top: `${corner[1]}px`,
    width: `${size[0] * scale}px`,
    height: `${size[1] * scale}px`,
  });
  frame.classList.toggle("magnified", scale > 6);
  arrangeLabels(stage);
}

/** Show the whole photo. @param {number[]} [photoSize] */
export function fit(photoSize = size) {
  size = photoSize;
  look([0, 0], [0, 0], 0);
}

/** @param {number} factor @param {number[]} [around] On the stage. */
export const zoom = (factor, around = middle()) => look(toPhoto(around), around, scale * factor);

/** @param {number[]} shift On the stage. */
export const pan = (shift) => look(toPhoto([0, 0]), shift, scale);

/** Bring a box to the middle, and if `closer` fill a third of the stage with it. @param {number[]} xyxy @param {boolean} [closer] */
export function reveal([x0, y0, x1, y1], closer) {
  look([(x0 + x1) / 2, (y0 + y1) / 2], middle(), closer ? fittingScale([x1 - x0, y1 - y0]) / 3 : scale);
}

stage.addEventListener(
  "wheel",
  (event) => {
    event.preventDefault();
    zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.06 : event.ctrlKey ? 0.01 : 0.002)), onStage(event));
  },
  { passive: false },
);
new ResizeObserver(() => (fitted ? fit() : zoom(1))).observe(stage);
