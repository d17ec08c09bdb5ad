// Requests to the server, and the shapes of its answers. `server/views.py` makes them.

/**
 * @import { Box, PackedMap } from "../../report/static/drawing.js"
 * @typedef {{ boxes: Box[], absent: number[] }} Draft
 * @typedef {{ digest: string, name: string, size: number[], revision: number, boxes: Box[], others: Box[],
 *   tags: number[], doubts: number[], corrected: number[], draft: Draft | null, drawn: boolean,
 *   unsorted: boolean, maps: Record<number, Record<string, PackedMap>> }} ImageView
 * @typedef {{ folder: string, key: string, classes: string[], formats: string[], reviewed: number, total: number,
 *   generation: number, learning: "ready" | "busy" | "waiting", step: string, notices: string[] }} Status
 */

const GONE = "tagbox review is not running, or cannot be reached. Start it again, and open the address that it prints.";

/** What the server last said of itself. */
export const session = { status: /** @type {Status} */ ({}) };

/** Throws an error whose message is for the user. @param {string} path @param {unknown} [body] Makes it a POST. */
export async function request(path, body) {
  const options = body === undefined ? {} : { method: "POST", body: JSON.stringify(body) };
  const response = await fetch(`../../api/${path}`, options).catch(() => Promise.reject(new Error(GONE)));
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** @param {ImageView} view @param {number} [side] The most pixels on its longer side. */
export const imageUrl = (view, side = 8192) => `../../api/photos/${view.digest}/${side}`;

/** The photo, decoded, or why it cannot be shown. @param {ImageView} view */
export async function loadPhoto(view) {
  const photo = Object.assign(new Image(), { alt: view.name, src: imageUrl(view) });
  const cause = () =>
    fetch(photo.src).then(
      (response) => (response.ok ? "This browser cannot show the photo." : response.text()),
      () => GONE,
    );
  return photo.decode().then(() => photo, cause);
}
