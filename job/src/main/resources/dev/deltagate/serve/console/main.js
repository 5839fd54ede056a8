// Picks the page from the address, and shows how the connection is.
import { hasToken, Refusal, useToken } from "./api.js";
import { element, show } from "./dom.js";
import { openOverview } from "./overview.js";
import { badge, card } from "./parts.js";
import { openQuery } from "./query.js";

/**
 * What a page is given.
 * @typedef {object} Frame
 * @property {Element} main
 * @property {AbortSignal} signal aborts when the page is left
 * @property {() => void} connected
 * @property {(failure: unknown) => import("./api.js").Problem} failed says what to show
 */

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const crumb = /** @type {Element} */ (document.querySelector("#crumb"));
const connection = /** @type {Element} */ (document.querySelector("#connection"));
let page = new AbortController();

function connected() {
  main.classList.remove("stale");
  show(connection, badge("connected"));
}

/** @param {unknown} failure */
function failed(failure) {
  if (failure instanceof Refusal && [401, 403].includes(failure.status)) {
    askForToken();
  }
  const lasting = failure instanceof Refusal && failure.status < 500;
  main.classList.toggle("stale", !lasting);
  show(connection, badge(lasting ? "connected" : "reconnecting"));
  return failure instanceof Refusal
    ? failure.problem
    : {
        message: "The server does not answer, so this page is out of date.",
        detail: "",
        hint: "check that the pipeline is running; the page reconnects by itself",
      };
}

function askForToken() {
  page.abort();
  const input = /** @type {HTMLInputElement} */ (
    element("input", {
      id: "token",
      type: "password",
      required: "",
      pattern: "\\s*[!-~]+\\s*",
      autocomplete: "off",
    })
  );
  const form = element(
    "form",
    {},
    element(
      "label",
      { for: "token" },
      hasToken()
        ? "That token was not accepted. Enter the pipeline's serve.token."
        : "Enter the pipeline's serve.token.",
    ),
    input,
    element("button", {}, "Open the console"),
  );
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    useToken(input.value.trim());
    open();
  });
  main.replaceChildren(element("div", { class: "sign-in" }, card("A token is needed", form)));
  input.focus();
}

function open() {
  page.abort();
  page = new AbortController();
  const query = new URLSearchParams(location.hash.slice(2)).get("query");
  const frame = { main, signal: page.signal, connected, failed };
  document.title = query === null ? "Deltagate" : `${query} · Deltagate`;
  show(crumb, query === null ? "" : `/ ${query}`);
  if (query === null) {
    openOverview(frame);
  } else {
    openQuery(frame, query);
  }
}

addEventListener("hashchange", () => {
  open();
  main.focus();
});
open();
