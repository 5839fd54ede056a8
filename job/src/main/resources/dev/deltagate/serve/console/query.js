// A query's page: one page of its rows, its latest batches, its SQL and its plan.
import { poll, Refusal } from "./api.js";
import { element, show } from "./dom.js";
import { markRows } from "./marks.js";
import { badge, card, empty, plural, problemBox } from "./parts.js";
import { batchBlock, planTree, rowTable } from "./query-parts.js";

/** @import { Content, Plan } from "./api.js" */
/** @import { Frame } from "./main.js" */
/** @import { MarkedRow } from "./marks.js" */

/** @param {string} label */
function scroller(label) {
  return element(
    "div",
    { class: "scroll", tabindex: "0", role: "group", "aria-label": label },
    empty("Loading…", ""),
  );
}

/**
 * @param {string} label
 * @param {() => void} act
 */
function button(label, act) {
  const made = element("button", { type: "button" }, label);
  // A disabled button would lose the keyboard's focus.
  made.addEventListener("click", () => made.ariaDisabled !== "true" && act());
  return made;
}

class QueryPage {
  title = element("div", { class: "title" });
  notice = element("div");
  column = /** @type {HTMLSelectElement} */ (element("select", { "aria-label": "Column" }));
  value = /** @type {HTMLInputElement} */ (
    element("input", { "aria-label": "Value", placeholder: "value" })
  );
  clear = button("Clear", () => this.useFilter(null));
  pause = button("Pause", () => this.setPaused(!this.paused));
  previous = button("Previous", () => this.turnTo(this.starts.slice(0, -1)));
  next = button("Next", () => this.turnTo([...this.starts, this.content?.rows.at(-1)?.key ?? ""]));
  place = element("span", { class: "quiet" });
  rows = scroller("Rows of this page");
  batches = scroller("Batches, newest first");
  sql = element("pre");
  plan = scroller("Operators");

  /** @type {[string, string] | null} */
  filter = null;
  /** @type {string[]} The key after which each page so far starts, but for the first. */
  starts = [];
  /** @type {Content | null} */
  content = null;
  /** @type {MarkedRow[]} */
  marked = [];
  paused = false;
  reading = new AbortController();

  /**
   * @param {Frame} frame
   * @param {string} name
   */
  constructor(frame, name) {
    this.frame = frame;
    this.name = name;
    this.path = `queries/${encodeURIComponent(name)}`;
  }

  open() {
    const controls = element(
      "form",
      { class: "controls", "aria-label": "Filter" },
      this.column,
      "=",
      this.value,
      element("button", {}, "Filter"),
      this.clear,
      this.pause,
    );
    controls.addEventListener("submit", (event) => {
      event.preventDefault();
      this.useFilter([this.column.value, this.value.value]);
    });
    this.pause.classList.add("pause");
    show(this.title, element("h1", {}, this.name));
    this.frame.main.replaceChildren(
      this.title,
      this.notice,
      controls,
      element(
        "div",
        { class: "split" },
        card(
          "Rows",
          this.rows,
          element("div", { class: "pager" }, this.place, this.previous, this.next),
        ),
        card("Recent batches", this.batches),
      ),
      element("div", { class: "split plan" }, card("SQL", this.sql), card("Plan", this.plan)),
    );
    this.useFilter(null);
    void poll(
      `${this.path}/plan`,
      3000,
      this.frame.signal,
      (/** @type {Plan} */ { sql, plan }) => {
        show(this.sql, sql.trim());
        show(this.plan, element("ul", { class: "tree" }, planTree(plan)));
      },
      // The rows' own requests fail in the same way, and report it.
      (failure) => failure instanceof Refusal && show(this.plan, empty("No plan", "")),
    );
  }

  /** @param {[string, string] | null} filter */
  useFilter(filter) {
    this.filter = filter;
    this.value.value = filter?.[1] ?? "";
    this.clear.ariaDisabled = `${filter === null}`;
    this.turnTo([]);
  }

  /** @param {string[]} starts */
  turnTo(starts) {
    this.starts = starts;
    this.content = null;
    this.previous.ariaDisabled = `${starts.length === 0}`;
    this.next.ariaDisabled = "true";
    this.setPaused(false);
  }

  /** @param {boolean} paused */
  setPaused(paused) {
    this.paused = paused;
    this.pause.ariaPressed = `${paused}`;
    this.reading.abort();
    if (paused) {
      this.showTitle();
      return;
    }
    this.reading = new AbortController();
    const parameters = new URLSearchParams({ wait: "1" });
    this.starts.slice(-1).forEach((key) => parameters.set("after-key", key));
    if (this.filter) {
      parameters.set(`where.${this.filter[0]}`, this.filter[1]);
    }
    void poll(
      `${this.path}/page?${parameters}`,
      500,
      AbortSignal.any([this.frame.signal, this.reading.signal]),
      (/** @type {Content} */ content) => this.showContent(content),
      (failure) => this.showFailure(failure),
    );
  }

  showTitle() {
    const content = this.content;
    show(
      this.title,
      element("h1", {}, this.name),
      content && badge(this.paused ? "paused" : content.state),
      content && element("span", { class: "quiet" }, plural(content.count, "row")),
    );
  }

  /** @param {Content} content */
  showContent(content) {
    this.frame.connected();
    this.marked = markRows(this.marked, this.content, content, performance.now());
    this.content = content;
    this.showTitle();
    this.next.ariaDisabled = `${!content.more}`;
    show(this.notice, content.problem && problemBox(content.problem));
    show(
      this.column,
      ...content.columns.map(({ name }) => element("option", { value: name }, name)),
    );
    show(
      this.place,
      `Page ${this.starts.length + 1}`,
      this.filter && `, where ${this.filter[0]} = ${this.filter[1]}`,
      content.state !== "live" && "; not up to date",
    );
    show(
      this.rows,
      this.marked.length > 0 ? rowTable(content.columns, this.marked) : this.whyNoRows(content),
    );
    show(
      this.batches,
      ...(content.batches.length > 0
        ? content.batches.map(batchBlock)
        : [empty("No batches yet", "Each transaction that changes these rows will appear here.")]),
    );
  }

  /** @param {Content} content */
  whyNoRows({ state }) {
    if (state !== "live") {
      return empty(
        "No rows yet",
        state === "error"
          ? "They come once the error is corrected."
          : "They come once the query has loaded and passed start-after.",
      );
    }
    if (this.starts.length > 0) {
      return empty("No more rows", "Go back a page.");
    }
    return this.filter
      ? empty("No row matches", "One that comes to match will appear here.")
      : empty("The result is empty", "A row that enters it will appear here.");
  }

  /** @param {unknown} failure */
  showFailure(failure) {
    show(this.notice, problemBox(this.frame.failed(failure)));
    if (this.content === null) {
      show(this.rows, empty("No rows to show", ""));
      show(this.batches, empty("No batches to show", ""));
    }
  }
}

/**
 * @param {Frame} frame
 * @param {string} name
 */
export function openQuery(frame, name) {
  new QueryPage(frame, name).open();
}
