// The server's JSON, and asking for it again and again.

/** @typedef {{message: string, detail: string, hint: string}} Problem */
/** @typedef {{name: string, cursor: string | null, lagBytes: number | null, heldBytes: number | null, startAfter: string | null, gateOpen: boolean, loading: {rows: number, estimatedRows: number} | null, history: number[]}} Source */
/** @typedef {{name: string, state: string, rows: number, omitted: number, history: number[]}} Query */
/** @typedef {{sink: {query: string, identity: string, spooledBytes: number, failing: boolean, lastError: string | null, lastErrorMillis: number}, backlogBytes: number | null, history: number[]}} Sink */
/** @typedef {{pipeline: string, phase: string, embedded: boolean, clients: number, problems: Problem[], sources: Source[], queries: Query[], sinks: Sink[]}} Summary */
/** @typedef {{name: string, type: string, key: boolean}} Column */
/** @typedef {{key: string, values: (string | null)[]}} Row */
/** @typedef {Record<string, string | null>} Values */
/** @typedef {{type: string, value: Values, previous: Values | null}} RowEvent */
/** @typedef {{position: string, cause: string, cursors: Record<string, string>, xid: number | null, time: string | null, count: number, events: RowEvent[], error: string | null}} Batch */
/** @typedef {{state: string, problem: Problem | null, columns: Column[], count: number, rows: Row[], more: boolean, batches: Batch[]}} Content */
/** @typedef {{title: string, details: string[], bytes: number | null, inputs: Step[]}} Step */
/** @typedef {{sql: string, plan: Step}} Plan */

const TOKEN = "deltagate-token";
const TIMEOUT_MILLIS = 8000;

/** The server's answer to a request that it did not carry out. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {{error: string, hint: string}} body
   */
  constructor(status, body) {
    super(body.error);
    this.status = status;
    this.problem = { message: body.error, detail: "", hint: body.hint };
  }
}

/** @param {string} token It is kept until the tab is closed. */
export function useToken(token) {
  sessionStorage.setItem(TOKEN, token);
}

export function hasToken() {
  return sessionStorage.getItem(TOKEN) !== null;
}

/**
 * Asks for a path at an interval until the signal aborts, and goes on after any failure.
 * @template T
 * @param {string} path
 * @param {number} intervalMillis
 * @param {AbortSignal} signal
 * @param {(answer: T) => void} onAnswer
 * @param {(failure: unknown) => void} onFailure
 */
export async function poll(path, intervalMillis, signal, onAnswer, onFailure) {
  while (!signal.aborted) {
    try {
      const response = await fetch(`console/${path}`, {
        headers: hasToken() ? { authorization: `Bearer ${sessionStorage.getItem(TOKEN)}` } : {},
        signal: AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MILLIS)]),
      });
      const body = await response.json();
      if (!response.ok) {
        throw new Refusal(response.status, body);
      }
      signal.throwIfAborted();
      onAnswer(body);
    } catch (failure) {
      if (!signal.aborted) {
        onFailure(failure);
      }
    }
    await new Promise((resolve) => setTimeout(resolve, intervalMillis));
  }
}
