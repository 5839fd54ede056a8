// Draws a query's rows, batches and plan.
import { element } from "./dom.js";
import { badge, bytes, plural } from "./parts.js";

/** @import { Batch, Column, RowEvent, Step } from "./api.js" */
/** @import { MarkedRow } from "./marks.js" */

/** @type {Record<string, string>} */
const SIGNS = { entered: "+", enter: "+", changed: "~", update: "~", left: "−", exit: "−" };

/** @param {string | null} text */
function value(text) {
  return text === null ? element("span", { class: "null" }, "NULL") : element("bdi", {}, text);
}

/** @param {Column | undefined} column */
function align(column) {
  return /^(smallint|integer|bigint|numeric|real|double precision)$/.test(column?.type ?? "")
    ? "number"
    : "";
}

/**
 * @param {Column[]} columns
 * @param {MarkedRow[]} rows
 */
export function rowTable(columns, rows) {
  const headings = columns.map((column) =>
    element(
      "th",
      { scope: "col", class: `${align(column)} ${column.key ? "key" : ""}` },
      column.name,
      element("small", {}, column.key ? `${column.type}, key` : column.type),
    ),
  );
  const lines = rows.map((row) =>
    element(
      "tr",
      { class: row.mark },
      element(
        "td",
        { class: "mark" },
        element("span", { "aria-hidden": "true" }, SIGNS[row.mark] ?? " "),
        element("span", { class: "unseen" }, row.mark),
      ),
      ...row.values.map((text, index) =>
        element(
          "td",
          {
            class: `${align(columns[index])} ${text === row.before[index] ? "" : "differs"}`,
            title: text ?? "",
          },
          value(text),
        ),
      ),
    ),
  );
  return element(
    "table",
    { class: "rows" },
    element(
      "thead",
      {},
      element(
        "tr",
        {},
        element(
          "th",
          { scope: "col", class: "mark" },
          element("span", { class: "unseen" }, "Change"),
        ),
        ...headings,
      ),
    ),
    element("tbody", {}, ...lines),
  );
}

/** @param {RowEvent} event */
function eventLine({ type, value: values, previous }) {
  const fields = Object.entries(values).flatMap(([name, text]) => {
    const old = previous?.[name];
    const shown =
      old === undefined || old === text
        ? [value(text)]
        : [element("del", {}, value(old)), " → ", element("ins", {}, value(text))];
    return [" ", element("span", { class: "quiet" }, `${name}=`), ...shown];
  });
  return element(
    "div",
    { class: `event ${type}` },
    element("span", { class: "sign", role: "img", "aria-label": type }, SIGNS[type]),
    ...fields,
  );
}

/** @param {Batch} batch */
export function batchBlock(batch) {
  const cursors = Object.entries(batch.cursors).map(([source, cursor]) => `${source}=${cursor}`);
  const hidden = batch.count - batch.events.length;
  return element(
    "div",
    { class: "batch" },
    element(
      "div",
      { class: "batch-head" },
      badge(batch.cause),
      element("span", { class: "mono" }, cursors.join(" ")),
      batch.xid !== null && element("span", {}, `xid ${batch.xid}`),
      batch.time !== null &&
        element("time", { datetime: batch.time }, new Date(batch.time).toLocaleTimeString()),
    ),
    batch.error !== null && element("div", { class: "event" }, batch.error),
    ...batch.events.map(eventLine),
    hidden !== 0 &&
      element(
        "div",
        { class: "quiet" },
        hidden > 0 ? `and ${plural(hidden, "more event")}` : "and perhaps more events",
      ),
  );
}

/**
 * @param {Step} step
 * @returns {Element}
 */
export function planTree({ title, details, bytes: size, inputs }) {
  return element(
    "li",
    {},
    element(
      "div",
      { class: "step" },
      element("code", {}, title),
      size !== null &&
        element(
          "span",
          { class: "badge", title: "Stored state, as RocksDB estimates it" },
          size < 1024 ? "< 1 KiB" : `≈ ${bytes(size)}`,
        ),
      ...details.map((detail) => element("small", {}, detail)),
    ),
    inputs.length > 0 && element("ul", {}, ...inputs.map(planTree)),
  );
}
