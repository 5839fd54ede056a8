// The first page: what is wrong, then the sources, queries and sinks.
import { poll } from "./api.js";
import { element, show } from "./dom.js";
import { badge, bytes, card, chart, count, empty, plural, problemBox } from "./parts.js";

/** @import { Query, Sink, Source, Summary } from "./api.js" */
/** @import { Child } from "./dom.js" */

/**
 * A column's heading, its class, and what it shows of a line.
 * @template T
 * @typedef {[string, string, (line: T) => Child]} Field
 */

/** @type {Field<Source>[]} */
const SOURCE = [
  ["Source", "", (source) => element("b", {}, source.name)],
  ["Cursor", "mono", (source) => source.cursor ?? "–"],
  ["Snapshot", "", snapshot],
  ["Gate", "", (source) => badge(source.gateOpen ? "open" : `shut until ${source.startAfter}`)],
  ["WAL held", "number", (source) => bytes(source.heldBytes)],
  ["Lag", "number", (source) => bytes(source.lagBytes)],
  ["Recent lag", "number", (source) => chart(source.history, bytes)],
];

/** @type {Field<Query>[]} */
const QUERY = [
  [
    "Query",
    "",
    (query) =>
      element(
        "a",
        { href: `#/${new URLSearchParams({ query: query.name })}` },
        element("b", {}, query.name),
      ),
  ],
  [
    "State",
    "",
    (query) =>
      element(
        "span",
        {},
        badge(query.state),
        query.omitted > 0 && ` ${plural(query.omitted, "row")} left out for errors`,
      ),
  ],
  ["Rows", "number", (query) => count(query.rows)],
  ["Events a second", "number", (query) => count(query.history.at(-1) ?? 0)],
  ["Recent events", "number", (query) => chart(query.history, count)],
];

/** @type {Field<Sink>[]} */
const SINK = [
  ["Sink", "", ({ sink }) => element("b", {}, sink.identity)],
  ["Query", "", ({ sink }) => sink.query],
  ["State", "", ({ sink }) => badge(sink.failing ? "failing" : "ok")],
  [
    "Last error",
    "",
    ({ sink }) =>
      sink.lastError === null
        ? "–"
        : `${new Date(sink.lastErrorMillis).toLocaleTimeString()}, ${sink.lastError}`,
  ],
  ["Backlog", "number", (line) => bytes(line.backlogBytes)],
  ["Spool", "number", ({ sink }) => bytes(sink.spooledBytes)],
  ["Recent spool", "number", (line) => chart(line.history, bytes)],
];

/** @param {Source} source */
function snapshot({ loading, cursor }) {
  if (loading === null) {
    return cursor === null ? "waiting" : "complete";
  }
  const known = loading.estimatedRows > loading.rows;
  return element(
    "span",
    {},
    element("progress", {
      "aria-label": "Snapshot",
      ...(known && { max: `${loading.estimatedRows}`, value: `${loading.rows}` }),
    }),
    ` ${count(loading.rows)}${known ? ` of about ${count(loading.estimatedRows)}` : ""} rows`,
  );
}

/**
 * @template T
 * @param {Field<T>[]} fields
 * @param {T[]} lines
 */
function table(fields, lines) {
  const align = (/** @type {string} */ style) => (style === "number" ? style : "");
  return element(
    "table",
    { class: "summary" },
    element(
      "thead",
      {},
      element(
        "tr",
        {},
        ...fields.map(([heading, style]) =>
          element("th", { scope: "col", class: align(style) }, heading),
        ),
      ),
    ),
    element(
      "tbody",
      {},
      ...lines.map((line) =>
        element(
          "tr",
          {},
          ...fields.map(([heading, style, cell]) =>
            element("td", { class: style, "data-label": heading }, cell(line)),
          ),
        ),
      ),
    ),
  );
}

/** @param {Summary} summary */
function render(summary) {
  return [
    element(
      "div",
      { class: "title" },
      element("h1", {}, summary.pipeline),
      badge(summary.phase),
      element("span", { class: "quiet" }, plural(summary.clients, "client")),
    ),
    element("div", {}, ...summary.problems.map(problemBox)),
    card("Sources", table(SOURCE, summary.sources)),
    card(
      "Queries",
      summary.queries.length > 0
        ? table(QUERY, summary.queries)
        : empty("No query is served", "Name some in serve.queries."),
    ),
    card(
      "Sinks",
      summary.sinks.length > 0
        ? table(SINK, summary.sinks)
        : empty(
            "No sinks to show",
            summary.embedded
              ? "They appear once the job has started."
              : "On a cluster, Flink's metrics report on the sinks.",
          ),
    ),
  ];
}

/** @param {import("./main.js").Frame} frame */
export function openOverview({ main, signal, connected, failed }) {
  const notice = element("div");
  const content = element("div", {}, empty("Loading…", ""));
  main.replaceChildren(notice, content);
  void poll(
    "overview",
    1000,
    signal,
    (/** @type {Summary} */ summary) => {
      connected();
      show(notice);
      show(content, ...render(summary));
    },
    (failure) => show(notice, problemBox(failed(failure))),
  );
}
