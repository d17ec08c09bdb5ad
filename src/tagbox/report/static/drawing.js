// Boxes, labels, evidence and crops, as both the report and the editor draw them. Users' text is only ever set as text.

/** @typedef {{ xyxy: number[], label: number, score: number }} Box */
/** @typedef {[width: number, height: number, base64: string]} PackedMap */

const LABEL_HEIGHT = 17;
const LABEL_GAP = 3;

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** Such as "1 box" or "1,200 boxes". @param {number} count @param {string} noun */
export const plural = (count, noun) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : /[sx]$/.test(noun) ? "es" : "s"}`;

/**
 * Give an element the colour of a class. Hues are spread evenly, and neighbours differ in lightness too.
 * @template {HTMLElement} E
 * @param {E} made @param {number} label @param {number} classCount
 */
export function coloured(made, label, classCount) {
  const hue = 150 + (360 * label) / classCount;
  made.style.setProperty("--colour", label < 0 ? "#888" : `oklch(${label % 2 ? 0.72 : 0.85} 0.18 ${hue})`);
  return made;
}

/**
 * Lay an element over `xyxy`, in a parent that shows the region `within`.
 * @template {HTMLElement} E
 * @param {E} made @param {number[]} xyxy @param {number[]} within
 */
export function place(made, [x0, y0, x1, y1], [left, top, right, bottom]) {
  const [across, down] = [(right - left) / 100, (bottom - top) / 100];
  const shares = {
    left: (x0 - left) / across,
    top: (y0 - top) / down,
    width: (x1 - x0) / across,
    height: (y1 - y0) / down,
  };
  for (const [side, share] of Object.entries(shares)) made.style.setProperty(side, `${share}%`);
  return made;
}

/** @param {Box} box @param {number[]} within @param {number} classCount @param {string} [text] Its label. */
export function outline(box, within, classCount, text) {
  const made = element("div", "box", ...(text ? [element("span", "label", text)] : []));
  return place(coloured(made, box.label, classCount), box.xyxy, within);
}

/** @param {DOMRect} a @param {DOMRect} b */
const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

/**
 * Put each label above or below its box, where it covers no small box and no other label, or else hide it.
 * A box that is much narrower than its label gets none, since the label could hide a neighbour that has no box yet.
 * @param {HTMLElement} stage
 */
export function arrangeLabels(stage) {
  const visible = stage.getBoundingClientRect();
  const labels = [.../** @type {NodeListOf<HTMLElement>} */ (stage.querySelectorAll(".label"))];
  const taken = [...stage.querySelectorAll(".box")]
    .map((box) => box.getBoundingClientRect())
    .filter(({ width, height }) => Math.min(width, height) < 5 * LABEL_HEIGHT);
  const sides = labels.map((label) => {
    const [box, width] = [/** @type {HTMLElement} */ (label.parentElement).getBoundingClientRect(), label.offsetWidth];
    const tops = { above: box.top - LABEL_HEIGHT - LABEL_GAP, below: box.bottom + LABEL_GAP };
    for (const [side, top] of width > 1.3 * box.width ? [] : Object.entries(tops)) {
      const spot = new DOMRect(box.left, top, width, LABEL_HEIGHT);
      if (top < visible.top || spot.bottom > visible.bottom || taken.some((other) => overlap(spot, other))) continue;
      taken.push(spot);
      return side;
    }
    return "";
  });
  for (const [index, label] of labels.entries()) label.dataset.side = sides[index];
}

/** A veil that glows where the image looks like the class. @param {PackedMap} map */
export function evidence([width, height, packed]) {
  const canvas = Object.assign(element("canvas", "evidence"), { width, height });
  const [pixels, bytes] = [new ImageData(width, height), atob(packed)];
  for (let index = 0; index < bytes.length; index++) {
    const value = bytes.charCodeAt(index) / 255;
    pixels.data.set([510 * value, 230 * value * value, 50 * (1 - value), 185 - 45 * value], 4 * index);
  }
  canvas.getContext("2d")?.putImageData(pixels, 0, 0);
  return canvas;
}

/** @param {string} src */
export const picture = (src) => Object.assign(new Image(), { loading: "lazy", alt: "", draggable: false, src });

/** A square that shows a box with some of its surroundings. @param {string} src @param {number[]} size @param {Box} box @param {number} classCount */
export function crop(src, size, box, classCount) {
  const [x0, y0, x1, y1] = box.xyxy;
  const [x, y, reach] = [(x0 + x1) / 2, (y0 + y1) / 2, 0.7 * Math.max(x1 - x0, y1 - y0)];
  const region = [x - reach, y - reach, x + reach, y + reach];
  return element("div", "crop", place(picture(src), [0, 0, ...size], region), outline(box, region, classCount));
}

/** A whole image in a stage of 4 by 3, under `layers`. @param {string} src @param {number[]} size @param {HTMLElement[]} layers */
export function staged(src, [width, height], layers) {
  const frame = element("div", "frame", picture(src), ...layers);
  frame.style.setProperty("--ratio", String(width / height));
  return element("div", "stage", frame);
}
