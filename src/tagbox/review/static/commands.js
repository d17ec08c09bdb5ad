// One table of commands gives the keys, the buttons that show them, and the help.
import { byId, element } from "../../report/static/drawing.js";
import { notify } from "./notices.js";

/**
 * @typedef {object} Command
 * @property {string} title
 * @property {string[]} keys Such as "z", "Shift+z" or "Ctrl+z". Only the first is on its button.
 * @property {(key: string) => unknown} run
 * @property {string} [shown] Stands for all the keys in the help. Such a command has no button.
 * @property {boolean} [keyOnly] Whether it has no button.
 * @property {boolean} [repeats] Whether holding the key down runs it again and again.
 * @property {() => boolean} [enabled]
 * @property {() => boolean} [pressed]
 */

/** @type {Record<string, number[]>} */
export const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
export const DIGITS = [..."1234567890"];
/** @type {{ command: Command, place: Element, button: HTMLButtonElement }[]} */
const registered = [];

/** @param {string} key */
export const keyCap = (key) =>
  element(
    "kbd",
    "",
    key.replace(/\b[a-z]$/, (letter) => letter.toUpperCase()),
  );

/** A button that leaves the focus where it is when clicked, so that Enter still accepts. @param {() => unknown} run @param {(Node | string)[]} children */
export function button(run, ...children) {
  const made = element("button", "", ...children);
  made.addEventListener("mousedown", (event) => event.preventDefault());
  made.addEventListener("click", () => attempt(run));
  return made;
}

/** Run something, and tell the user if it fails. @param {() => unknown} run */
export async function attempt(run) {
  notify("command");
  try {
    await run();
  } catch (error) {
    notify("command", /** @type {Error} */ (error).message);
  }
  updateButtons();
}

/** The keys work while the element of `data-commands="GROUP"` is on screen. @param {string} group @param {Command[]} commands */
export function register(group, commands) {
  const [place, help] = [
    /** @type {Element} */ (document.querySelector(`[data-commands="${group}"]`)),
    element("dl", "", element("h3", "", group)),
  ];
  for (const command of commands) {
    const { title, keys, shown, keyOnly } = command;
    const made = button(() => command.run(keys[0]), element("span", "", title), " ", keyCap(keys[0]));
    made.classList.toggle("primary", keys[0] === "Enter");
    if (!shown && !keyOnly) place.append(made);
    registered.push({ command, place, button: made });
    const caps = (shown ? [shown] : keys).flatMap((key) => [" ", keyCap(key)]);
    help.append(element("div", "", element("dt", "", title), element("dd", "", ...caps)));
  }
  byId("keys").append(help);
}

export function updateButtons() {
  for (const { command, button } of registered) {
    button.disabled = command.enabled?.() === false;
    button.ariaPressed = command.pressed ? String(command.pressed()) : null;
  }
}

/** Shift is part of the name only where it does not choose the character. @param {KeyboardEvent} event */
function keyName({ key, ctrlKey, metaKey, shiftKey }) {
  const shifted = shiftKey && (key.length > 1 || key.toLowerCase() !== key.toUpperCase());
  return `${ctrlKey || metaKey ? "Ctrl+" : ""}${shifted ? "Shift+" : ""}${key.length > 1 ? key : key.toLowerCase()}`;
}

addEventListener("keydown", (event) => {
  const [key, target] = [keyName(event), /** @type {Element} */ (event.target)];
  const native =
    target.closest("dialog[open], select") ||
    (target.matches("a, :not(dialog *) > button") && ["Enter", " "].includes(key));
  const { command } =
    registered.find(({ command, place }) => command.keys.includes(key) && !place.closest("[hidden]")) ?? {};
  if (native || event.altKey || !command) return;
  event.preventDefault();
  if (command.enabled?.() !== false && (command.repeats || !event.repeat)) attempt(() => command.run(key));
});
