// Works out which rows entered, changed or left between two reads of a page.

/** @import { Content, Row } from "./api.js" */
/** @typedef {Row & {mark: "" | "entered" | "changed" | "left", since: number, before: (string | null)[]}} MarkedRow */

const MARK_MILLIS = 3000;

/**
 * Whether a page would have had a key, had it been in the result. Beyond its end, a row may only
 * have moved to or from the next page.
 * @param {Content} page
 * @param {string} key
 */
function covers(page, key) {
  return !page.more || key <= (page.rows.at(-1)?.key ?? "");
}

/**
 * @param {MarkedRow[]} shown
 * @param {Content | null} former what they were made from
 * @param {Content} page
 * @param {number} now
 * @returns {MarkedRow[]}
 */
export function markRows(shown, former, page, now) {
  if (former === null || JSON.stringify(former.columns) !== JSON.stringify(page.columns)) {
    return page.rows.map((row) => ({ ...row, mark: "", since: 0, before: row.values }));
  }
  const unmatched = shown.filter((row) => row.mark !== "left");
  /** @type {MarkedRow[]} */
  const present = page.rows.map((row) => {
    const index = unmatched.findIndex((old) => old.key === row.key);
    const old = index < 0 ? undefined : unmatched.splice(index, 1)[0];
    if (old === undefined) {
      return {
        ...row,
        mark: covers(former, row.key) ? "entered" : "",
        since: now,
        before: row.values,
      };
    }
    if (old.values.some((value, column) => value !== row.values[column])) {
      return { ...row, mark: "changed", since: now, before: old.values };
    }
    return now - old.since < MARK_MILLIS ? old : { ...old, mark: "", before: row.values };
  });
  const gone = [
    ...shown.filter((row) => row.mark === "left" && now - row.since < MARK_MILLIS),
    ...unmatched
      .filter((row) => covers(page, row.key))
      .map((row) => /** @type {MarkedRow} */ ({ ...row, mark: "left", since: now })),
  ];
  return [...gone, ...present].sort((a, b) => Number(a.key > b.key) - Number(a.key < b.key));
}
