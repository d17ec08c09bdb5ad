// The three views, and what the top bar says of the server.
import { byId } from "../../report/static/drawing.js";
import { request, session } from "./api.js";
import { attempt, register, updateButtons } from "./commands.js";
import * as editor from "./editor.js";
import * as grid from "./grid.js";
import { notify } from "./notices.js";
import { openOutbox } from "./outbox.js";
import * as overview from "./overview.js";

const POLL_MS = 400;
const LEARNING = { ready: "Up to date", busy: "Learning…", waiting: "Learns when asked" };
/** @type {Record<string, { enter: () => Promise<void> }>} */
const VIEWS = { editor, grid, overview };

const viewName = () => Object.keys(VIEWS).find((name) => location.hash === `#${name}`) ?? "editor";

function showView() {
  for (const name of Object.keys(VIEWS)) byId(name).hidden = name !== viewName();
  for (const link of byId("bar").querySelectorAll("a")) link.ariaCurrent = String(link.hash === `#${viewName()}`);
  /** @type {HTMLElement | null} */ (document.activeElement)?.blur();
  return attempt(() => VIEWS[viewName()].enter());
}

async function showStatus() {
  const earlier = session.status;
  session.status = await request("status");
  const { folder, reviewed, total, learning, step, notices, generation } = session.status;
  byId("folder").textContent = folder;
  document.title = `${folder} · tagbox`;
  Object.assign(byId("progress-bar"), { value: reviewed, max: total || 1 });
  byId("progress-text").textContent = `${reviewed.toLocaleString("en")} of ${total.toLocaleString("en")} reviewed`;
  byId("learning").textContent = step || LEARNING[learning];
  for (const text of [...(earlier.notices ?? []), ...notices]) notify(text, notices.includes(text) ? text : "");
  updateButtons();
  if (earlier.generation === undefined || earlier.generation === generation) return;
  await (viewName() === "overview" ? overview.enter() : editor.refresh());
}

async function poll() {
  const failure = await showStatus().then(
    () => "",
    (error) => error.message,
  );
  notify("status", byId("saving").className === "warn" ? "" : failure);
  setTimeout(poll, POLL_MS);
}

register("Everywhere", [
  ...Object.entries({ i: "Editor", g: "Grid", o: "Overview" }).map(([key, title]) => ({
    title,
    keys: [key],
    run: () => (location.hash = title.toLowerCase()),
    keyOnly: true,
  })),
  {
    title: "Learn",
    keys: ["l"],
    run: () => request("learn", null),
    enabled: () => session.status.learning === "waiting",
  },
  { title: "Keys", keys: ["?"], run: () => /** @type {HTMLDialogElement} */ (byId("help")).showModal() },
]);
await attempt(showStatus);
await openOutbox();
addEventListener("hashchange", showView);
await showView();
poll();
