// The lines under the top bar that say what happened.
import { byId, element } from "../../report/static/drawing.js";

/** @type {Map<string, HTMLElement>} */
const shown = new Map();

/** Say something until it is dismissed, or until its topic is given no text. @param {string} topic @param {string} [text] */
export function notify(topic, text = "") {
  if ((shown.get(topic)?.firstChild?.textContent ?? "") === text) return;
  shown.get(topic)?.remove();
  shown.delete(topic);
  if (!text) return;
  const dismiss = element("button", "", "Dismiss");
  const line = element("p", "notice", element("span", "", text), dismiss);
  dismiss.addEventListener("click", () => line.remove());
  shown.set(topic, line);
  byId("notices").append(line);
}
