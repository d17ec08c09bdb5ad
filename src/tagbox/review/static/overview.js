// Progress and quality for each class, and the export.
import { byId, coloured, element, place, plural } from "../../report/static/drawing.js";
import { request, session } from "./api.js";
import { register, updateButtons } from "./commands.js";
import { flush } from "./outbox.js";

/**
 * @typedef {{ name: string, reviewed: number, total: number, draws: number, share: number | null, low: number,
 *   high: number, found: number | null, good_enough: boolean }} ClassProgress
 */

const format = /** @type {HTMLSelectElement} */ (byId("format"));
let exporting = false;

/** @param {number} share */
const percent = (share) => `${Math.round(100 * share)}%`;
/** @param {ClassProgress} row */
const settled = (row) => row.good_enough || row.reviewed === row.total;

/** @param {ClassProgress} row @param {number} mark */
function interval({ share, low, high, reviewed, total }, mark) {
  if (share === null || reviewed === total)
    return [element("span", "muted", reviewed === total ? "None left" : "Not known yet")];
  const parts = Object.entries({ band: [low, 0, high, 1], point: [share, 0, share, 1], mark: [mark, -0.4, mark, 1.4] });
  const bar = element(
    "span",
    "interval",
    ...parts.map(([name, xyxy]) => place(element("span", name), xyxy, [0, 0, 1, 1])),
  );
  return [
    bar,
    element("b", "", percent(share)),
    element("span", "muted", ` (${Math.round(100 * low)} to ${percent(high)})`),
  ];
}

/** @param {ClassProgress} row @param {number} label @param {number} mark */
function tableRow(row, label, mark) {
  const advice = row.reviewed === row.total ? "All reviewed" : row.good_enough ? "Good enough to stop" : "Keep going";
  const cells = [
    [coloured(element("b", "swatched", row.name), label, session.status.classes.length)],
    [
      Object.assign(element("progress", ""), { value: row.reviewed, max: row.total || 1 }),
      ` ${row.reviewed} of ${row.total}`,
    ],
    [String(row.draws)],
    interval(row, mark),
    [row.found === null ? "-" : percent(row.found)],
    [element("b", settled(row) ? "good" : "muted", advice)],
  ].map((children) => element("td", "", element("span", "", ...children)));
  const titles = byId("overview").querySelectorAll("th");
  for (let column = 1; column < cells.length; column++) cells[column].dataset.column = titles[column].textContent ?? "";
  return element("tr", "", ...cells);
}

export async function enter() {
  await flush();
  /** @type {{ classes: ClassProgress[], mark: number }} */
  const { classes, mark } = await request("overview");
  const open = classes.filter((row) => !settled(row)).length;
  byId("advice").textContent = open
    ? `Not yet known to be good enough: ${open} of ${plural(classes.length, "class")}`
    : "Every class is good enough. Export, and train.";
  byId("mark").textContent = percent(mark);
  byId("rows").replaceChildren(...classes.map((row, label) => tableRow(row, label, mark)));
  if (!format.length)
    format.append(...session.status.formats.map((name) => new Option(name, name, false, name === "yolo")));
}

async function exportAll() {
  exporting = true;
  updateButtons();
  byId("exported").textContent = "Learning from your last corrections, and exporting…";
  let outcome = "";
  try {
    if (await flush()) outcome = await request("export", format.value);
  } finally {
    exporting = false;
    byId("exported").textContent = outcome;
  }
}

register("Overview", [
  { title: "Export", keys: ["Enter", "e"], run: exportAll, enabled: () => !exporting },
  {
    title: "Next format",
    keys: ["f"],
    run: () => (format.selectedIndex = (format.selectedIndex + 1) % format.length),
    keyOnly: true,
  },
]);
