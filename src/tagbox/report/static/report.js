// The static report. A card is one class in one image.
import { arrangeLabels, byId, coloured, crop, element, evidence, outline, plural, staged } from "./drawing.js";

/**
 * @import { Box, PackedMap } from "./drawing.js"
 * @typedef {{ image: number, label: number, boxes: Box[], others: Box[], corrected: boolean,
 *   maps: Record<string, PackedMap> }} Card
 * @typedef {{ score: number, others: boolean, map?: string }} View
 * @type {{ classes: string[], cards: Card[], doubts: (Card & { tagged: boolean })[],
 *   images: Record<number, { name: string, size: number[], thumbnail: string, original: string | null }> }}
 */
const data = JSON.parse(byId("data").textContent ?? "");
const BATCH = 60;
const form = /** @type {HTMLFormElement} */ (byId("filters"));
const dialog = /** @type {HTMLDialogElement} */ (byId("enlarged"));
const collator = new Intl.Collator(undefined, { numeric: true });
/** @type {Map<HTMLElement, IntersectionObserver>} */
const watchers = new Map();
/** Moves the enlarged view by some cards. @type {(step: number) => void} */
let turn = () => {};

/** @param {Card} card */
const fileName = (card) => data.images[card.image].name;
/** A card is as certain as its weakest box. @param {Box[]} boxes */
const certainty = (boxes) => Math.min(...boxes.map((box) => box.score));
/** @param {Box[]} boxes @param {View} view */
const passing = (boxes, view) => boxes.filter((box) => box.score >= view.score);

/** @param {Card} card @param {Box[]} boxes Those that are drawn. */
function status(card, boxes) {
  if (card.corrected) return element("span", "muted", boxes.length ? "your boxes" : "not here");
  if (boxes.length > 1)
    return element("span", "", `${plural(boxes.length, "box")}, from ${certainty(boxes).toFixed(2)}`);
  if (boxes.length) return element("span", "", certainty(boxes).toFixed(2));
  return element("span", "warn", card.label < 0 || card.boxes.length ? "" : "no box");
}

/** @param {Card} card @param {View} view @param {boolean} [labelled] */
function figure(card, view, labelled) {
  const { name, size, thumbnail } = data.images[card.image];
  const [boxes, map] = [passing(card.boxes, view), card.maps[view.map ?? ""]];
  /** @param {Box} box */
  const drawn = (box) => outline(box, [0, 0, ...size], data.classes.length, labelled ? box.score.toFixed(2) : "");
  const others = passing(view.others ? card.others : [], view).map(drawn);
  for (const other of others) other.classList.add("other");
  const stage = staged(thumbnail, size, [...(map ? [evidence(map)] : []), ...others, ...boxes.map(drawn)]);
  const label = element("b", "swatched", data.classes[card.label] ?? "Nothing found");
  const caption = element("figcaption", "", label, status(card, boxes), element("span", "name", name));
  return Object.assign(coloured(element("figure", "card", stage, caption), card.label, data.classes.length), {
    title: name,
  });
}

/** Show the photo itself if it is within reach, and else its thumbnail at its own size. @param {Card[]} cards @param {number} index @param {View} view */
async function enlarge(cards, index, view) {
  const made = figure(cards[index], view, true);
  const { original, thumbnail } = data.images[cards[index].image];
  const image = /** @type {HTMLImageElement} */ (made.querySelector("img"));
  turn = (step) => cards[index + step] && enlarge(cards, index + step, view);
  byId("position").textContent = `${index + 1} of ${cards.length.toLocaleString("en")}`;
  /** @param {string} src */
  const loads = (src) =>
    Object.assign(image, { loading: "eager", src })
      .decode()
      .then(
        () => true,
        () => false,
      );
  byId("picture").replaceChildren(made);
  dialog.showModal();
  const real = original !== null && (await loads(original));
  if (!real && (await loads(thumbnail))) made.style.setProperty("--widest", `${image.naturalWidth}px`);
  byId("reduced").hidden = real;
  arrangeLabels(made);
}

/** Cards are made a batch at a time, as the last one nears the window, so that a large run opens at once. @param {HTMLElement} grid @param {Card[]} cards @param {View} view */
function fill(grid, cards, view) {
  const watcher = new IntersectionObserver((seen) => seen.at(-1)?.isIntersecting && extend(), { rootMargin: "900px" });
  const extend = () => {
    watcher.disconnect();
    const done = grid.children.length;
    for (const [offset, card] of cards.slice(done, done + BATCH).entries()) {
      const button = element("button", "", figure(card, view));
      button.addEventListener("click", () => enlarge(cards, done + offset, view));
      grid.append(button);
    }
    if (grid.lastElementChild && grid.children.length < cards.length) watcher.observe(grid.lastElementChild);
  };
  watchers.get(grid)?.disconnect();
  watchers.set(grid, watcher);
  grid.replaceChildren();
  extend();
}

/** By score, tagbox's own boxes come before the user's, and cards with no box last. @param {Card[]} cards @param {string} order @param {View} view */
function sorted(cards, order, view) {
  if (order === "name") return cards.sort((a, b) => collator.compare(fileName(a), fileName(b)));
  /** @param {Card} card */
  const rank = (card) => {
    const boxes = passing(card.boxes, view);
    return !boxes.length ? 3 : card.corrected ? 2 : certainty(boxes) * (order === "least" ? 1 : -1);
  };
  return cards.sort((a, b) => rank(a) - rank(b));
}

function showBoxes() {
  const { label, score, others, map, order, search } = /** @type {Record<string, string>} */ (
    Object.fromEntries(new FormData(form))
  );
  const view = { score: Number(score), others: Boolean(others), map };
  const cards = data.cards
    .filter((card) => label === "" || card.label === Number(label))
    .filter((card) => !view.score || passing([...card.boxes, ...(view.others ? card.others : [])], view).length)
    .filter((card) => fileName(card).toLowerCase().includes(search.trim().toLowerCase()));
  byId("least-score").textContent = view.score.toFixed(2);
  byId("count").textContent = `${cards.length.toLocaleString("en")} of ${data.cards.length.toLocaleString("en")}`;
  byId("evidence-key").hidden = !map;
  fill(byId("cards"), sorted(cards, order, view), view);
}

/** @param {HTMLElement} strip */
function showBest(strip) {
  const cards = data.cards.filter((card) => card.label === Number(strip.dataset.best) && card.boxes.length);
  for (const card of cards.sort((a, b) => b.boxes[0].score - a.boxes[0].score).slice(0, 10)) {
    const { name, size, thumbnail } = data.images[card.image];
    strip.append(Object.assign(crop(thumbnail, size, card.boxes[0], data.classes.length), { title: name }));
  }
}

function showTab() {
  const links = [.../** @type {NodeListOf<HTMLAnchorElement>} */ (document.querySelectorAll("nav a"))];
  const current = links.find((link) => link.hash === location.hash) ?? links[0];
  for (const link of links) link.ariaCurrent = String(link === current);
  for (const section of document.querySelectorAll("section"))
    section.hidden = `#${section.dataset.tab}` !== current.hash;
}

/** @param {string} selector */
const all = (selector) => /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll(selector));

form.addEventListener("input", () => {
  showBoxes();
  scrollTo(0, Math.min(scrollY, /** @type {HTMLElement} */ (form.parentElement).offsetTop));
});
form.addEventListener("submit", (event) => event.preventDefault());
byId("previous").addEventListener("click", () => turn(-1));
byId("next").addEventListener("click", () => turn(1));
dialog.addEventListener("keydown", ({ key }) => key.startsWith("Arrow") && turn(/Left|Up/.test(key) ? -1 : 1));
dialog.addEventListener("click", ({ target }) => (target === dialog || target === byId("close")) && dialog.close());
addEventListener("hashchange", showTab);
showTab();
showBoxes();
fill(
  byId("doubted-tags"),
  data.doubts.filter((card) => card.tagged),
  { score: 0, others: true },
);
fill(
  byId("missing-tags"),
  data.doubts.filter((card) => !card.tagged),
  { score: 0, others: true },
);
all("[data-best]").forEach(showBest);
for (const made of all("[data-label]")) coloured(made, Number(made.dataset.label), data.classes.length);
