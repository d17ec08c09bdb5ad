"use strict";
// A card is one class in one image, and a box is [x0, y0, x1, y1, score]. Users' text is only ever set as text.
const data = JSON.parse(document.getElementById("data").textContent);
const filters = document.getElementById("filters").elements;
const zoom = document.getElementById("zoom");
const BATCH = 60;
const COLOURS = ["#3ddc84", "#ffd23f", "#4cc9ff", "#ff7ac6", "#ff9f45", "#b99bff", "#2ee6d6", "#ff6b6b", "#c5f04a"];

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function place(made, left, top, width, height) {
  for (const [side, share] of Object.entries({ left, top, width, height })) made.style[side] = `${100 * share}%`;
  return made;
}

const fileName = (card) => data.images[card.image][0];
const picture = (card) => Object.assign(new Image(), { loading: "lazy", alt: "", src: data.images[card.image][3] });

// A card is as certain as its weakest box. A tag without a box comes first; an untagged image without one, last.
function certainty(card) {
  if (card.corrected) return 2;
  return card.boxes.length ? Math.min(...card.boxes.map((box) => box[4])) : data.predicted ? 3 : -1;
}

function overlay([width, height, packed]) {
  const canvas = Object.assign(element("canvas", ""), { width, height });
  const pixels = new ImageData(width, height);
  const bytes = atob(packed);
  for (let index = 0; index < bytes.length; index++) {
    const value = bytes.charCodeAt(index) / 255;
    pixels.data.set([510 * value, 230 * value * value, 50 * (1 - value), 185 - 45 * value], 4 * index);
  }
  canvas.getContext("2d").putImageData(pixels, 0, 0);
  return canvas;
}

function outline([x0, y0, x1, y1, score], width, height, className) {
  const made = element("div", className, element("span", "", score.toFixed(2)));
  made.classList.toggle("high", y0 / height < 0.08);
  return place(made, x0 / width, y0 / height, (x1 - x0) / width, (y1 - y0) / height);
}

function status(card) {
  if (card.corrected) return element("span", "muted", "your boxes");
  if (card.boxes.length) return element("span", "", certainty(card).toFixed(2));
  return element("span", "warn", card.label < 0 ? "" : "no box");
}

function figure(card, view) {
  const [name, width, height] = data.images[card.image];
  const frame = element("div", "frame", picture(card));
  frame.style.cssText = `width: ${Math.min(100, (75 * width) / height)}%; aspect-ratio: ${width} / ${height}`;
  frame.classList.toggle("crowded", card.boxes.length > 6);
  if (card.maps[view.map]) frame.append(overlay(card.maps[view.map]));
  for (const [boxes, className] of [[view.others ? card.others : [], "box other"], [card.boxes, "box"]]) {
    frame.append(...boxes.filter((box) => box[4] >= view.score).map((box) => outline(box, width, height, className)));
  }
  const label = element("b", "", data.classes[card.label] ?? "Nothing found");
  const caption = element("figcaption", "", label, status(card), element("span", "name", name));
  const made = Object.assign(element("figure", "card", element("div", "stage", frame), caption), { title: name });
  made.style.setProperty("--colour", COLOURS[card.label % COLOURS.length] ?? "#888");
  return made;
}

function zoomable(card, view) {
  const made = Object.assign(figure(card, view), { tabIndex: 0 });
  made.onclick = () => {
    zoom.replaceChildren(figure(card, view));
    zoom.showModal();
  };
  made.onkeydown = (event) => event.key === "Enter" && made.click();
  return made;
}

// Cards are made a batch at a time, as the last one nears the window, so that a large run opens at once.
function fill(grid, cards, view) {
  grid.watcher?.disconnect();
  grid.replaceChildren();
  const extend = () => {
    grid.watcher.disconnect();
    const done = grid.children.length;
    grid.append(...cards.slice(done, done + BATCH).map((card) => zoomable(card, view)));
    if (grid.children.length < cards.length) grid.watcher.observe(grid.lastChild);
  };
  grid.watcher = new IntersectionObserver((seen) => seen.at(-1).isIntersecting && extend(), { rootMargin: "900px" });
  extend();
}

const ORDERS = {
  least: (a, b) => certainty(a) - certainty(b),
  most: (a, b) => (certainty(b) % 3) - (certainty(a) % 3),
  name: (a, b) => collator.compare(fileName(a), fileName(b)),
};
const collator = new Intl.Collator(undefined, { numeric: true });

function showBoxes() {
  const view = { score: Number(filters.score.value), others: filters.others.checked, map: filters.map.value };
  const search = filters.search.value.toLowerCase();
  const passes = (boxes) => boxes.some((box) => box[4] >= view.score);
  const cards = data.cards
    .filter((card) => filters.label.value === "" || card.label === Number(filters.label.value))
    .filter((card) => view.score === 0 || passes(card.boxes) || (view.others && passes(card.others)))
    .filter((card) => fileName(card).toLowerCase().includes(search))
    .sort(ORDERS[filters.order.value]);
  filters.shown.value = view.score.toFixed(2);
  filters.count.value = `${cards.length.toLocaleString("en")} of ${data.cards.length.toLocaleString("en")}`;
  fill(document.getElementById("cards"), cards, view);
}

function crop(card, [x0, y0, x1, y1]) {
  const [, width, height] = data.images[card.image];
  const [across, down] = [x1 - x0, y1 - y0];
  const made = element("div", "crop", place(picture(card), -x0 / across, -y0 / down, width / across, height / down));
  const scale = Math.min(96 / down, 192 / across);
  made.style.cssText = `width: ${across * scale}px; height: ${down * scale}px`;
  return Object.assign(made, { title: fileName(card) });
}

function showBest(strip) {
  const cards = data.cards.filter((card) => card.label === Number(strip.dataset.best) && card.boxes.length);
  cards.sort((a, b) => b.boxes[0][4] - a.boxes[0][4]);
  strip.append(...cards.slice(0, 10).map((card) => crop(card, card.boxes[0])));
}

function showTab() {
  const links = [...document.querySelectorAll("nav a")];
  const current = links.find((link) => link.hash === location.hash) ?? links[0];
  for (const link of links) link.ariaCurrent = link === current;
  for (const section of document.querySelectorAll("section")) section.hidden = `#${section.dataset.tab}` !== current.hash;
}

const mapNames = new Set(data.cards.flatMap((card) => Object.keys(card.maps)));
filters.map.append(...[...mapNames].map((name) => new Option(name)));
filters.map.parentNode.hidden = mapNames.size === 0;
filters.map.form.oninput = showBoxes;
filters.map.form.onsubmit = (event) => event.preventDefault();
zoom.onclick = () => zoom.close();
window.onhashchange = showTab;
showTab();
showBoxes();
fill(document.getElementById("doubted-tags"), data.doubts.filter((card) => card.tagged), { score: 0 });
fill(document.getElementById("missing-tags"), data.doubts.filter((card) => !card.tagged), { score: 0 });
document.querySelectorAll("[data-best]").forEach(showBest);
