// The small pieces that both pages use.
import { element } from "./dom.js";

/** @import { Child } from "./dom.js" */
/** @import { Problem } from "./api.js" */

/** @type {Record<string, string>} */
const TONES = {
  live: "good",
  running: "good",
  open: "good",
  ok: "good",
  connected: "good",
  error: "bad",
  failing: "bad",
  reconnecting: "bad",
  transaction: "",
  time: "",
};

/** @param {string} word */
export function badge(word) {
  return element("span", { class: `badge ${TONES[word] ?? "warn"}` }, word);
}

/**
 * @param {string} title
 * @param {...Child} content
 */
export function card(title, ...content) {
  return element(
    "section",
    { class: "card", "aria-label": title },
    element("h2", {}, title),
    ...content,
  );
}

/**
 * @param {string} headline
 * @param {string} explanation
 */
export function empty(headline, explanation) {
  return element("div", { class: "empty" }, element("strong", {}, headline), explanation);
}

/** @param {Problem} problem */
export function problemBox({ message, detail, hint }) {
  return element(
    "div",
    { class: "problem", role: "alert" },
    element("strong", {}, message),
    detail !== "" && element("p", { class: "mono" }, detail),
    hint !== "" && element("p", {}, element("b", {}, "Fix: "), hint),
  );
}

/** @param {number} value */
export function count(value) {
  return value.toLocaleString("en");
}

/**
 * @param {number} value
 * @param {string} noun
 */
export function plural(value, noun) {
  return `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
}

/** @param {number | null} value */
export function bytes(value) {
  if (value === null) {
    return "–";
  }
  const power = value < 1024 ? 0 : Math.floor(Math.log2(value) / 10);
  return power === 0
    ? `${value} B`
    : `${(value / 1024 ** power).toFixed(1)} ${"KMGTP"[power - 1]}iB`;
}

/**
 * Draws up to five minutes of points, the newest at the right.
 * @param {number[]} points
 * @param {(value: number) => string} spell
 */
export function chart(points, spell) {
  const highest = Math.max(0, ...points);
  const step = 150 / Math.max(30, points.length - 1);
  const left = 150 - step * Math.max(0, points.length - 1);
  const line = points
    .map(
      (point, index) =>
        `${(left + index * step).toFixed(1)},${(24 - (22 * point) / (highest || 1)).toFixed(1)}`,
    )
    .join(" ");
  return element(
    "svg",
    {
      class: "chart",
      viewBox: "0 0 150 26",
      role: "img",
      "aria-label": `At most ${spell(highest)} in the last minutes`,
    },
    element("polygon", { points: `${left},26 ${line} 150,26` }),
    element("polyline", { points: line }),
  );
}
