// What the scripts share. WebTest runs each, and answers the requests that it prints.
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";

export const server = process.env.SERVER;

const answers = createInterface({ input: process.stdin })[Symbol.asyncIterator]();

/** One of commit SQL, rows SQL, edit SQL, stop and start. */
export async function ask(...request) {
  process.stdout.write(`${JSON.stringify(request)}\n`);
  return JSON.parse((await answers.next()).value);
}

/** Waits until the check no longer throws. */
export async function eventually(check) {
  for (const deadline = Date.now() + 90_000; ; await setTimeout(50)) {
    try {
      return await check();
    } catch (failure) {
      if (Date.now() > deadline) {
        throw failure;
      }
    }
  }
}

/** A page that may load nothing but from this machine, and whose errors fail the script. */
export async function openBrowser() {
  const { chromium } = await import("playwright-core");
  const browser = await chromium.launch({
    executablePath: process.env.BROWSER,
    args: ["--disable-quic", "--disable-gpu"],
  });
  const page = await browser.newPage({ viewport: { width: 1200, height: 800 } });
  page.setDefaultTimeout(90_000);
  page.on("pageerror", (error) => {
    throw error;
  });
  page.on("request", (request) => {
    if (new URL(request.url()).hostname !== "127.0.0.1") {
      throw new Error(`the page asked for ${request.url()}`);
    }
  });
  return { browser, page };
}

/** Leaves a picture in target/screens, for a person to look at. */
export function capture(page, name) {
  return page.screenshot({ path: `${process.env.SCREENS}/${name}.png`, fullPage: true });
}
