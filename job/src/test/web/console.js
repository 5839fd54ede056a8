// The console in a real browser, by keyboard where it can be.
import assert from "node:assert/strict";
import { ask, capture, eventually, openBrowser, server } from "./harness.js";

const { browser, page } = await openBrowser();
const rows = page.getByRole("region", { name: "Rows" });
const batches = page.getByRole("region", { name: "Recent batches" });
const press = (name) => page.getByRole("button", { name }).press("Enter");
const firstColumn = async () =>
  (await rows.locator("tbody tr:not(.left) td:nth-child(2)").allTextContents()).map(Number);

async function assertIds(sql) {
  const ids = (await ask("rows", sql)).map((row) => row.id);
  await eventually(async () => assert.deepEqual(await firstColumn(), ids));
}

async function assertFitsPhone(name) {
  await page.setViewportSize({ width: 375, height: 700 });
  assert.ok(
    await page.evaluate("document.documentElement.scrollWidth <= innerWidth"),
    `${name} is wider than a phone`,
  );
  await capture(page, name);
  await page.setViewportSize({ width: 1200, height: 800 });
}

await page.goto(server);
await page.getByText("A token is needed").first().waitFor();
await page.keyboard.type("wrong\n");
await page.getByText("That token was not accepted").waitFor();
await capture(page, "token");
await page.keyboard.type("open-sesame\n");

await page.getByRole("row", { name: /many live 5,000/ }).waitFor();
await page.getByRole("row", { name: /^db .*complete open \d/ }).waitFor();
await page.getByRole("row", { name: /webhook .* failing/ }).waitFor();
await page
  .getByRole("alert")
  .filter({ hasText: /sink webhook.*Fix:/ })
  .waitFor();

await page.getByRole("link", { name: "tickets" }).press("Enter");
await assertIds("SELECT id FROM tickets ORDER BY id");
await batches.getByText("No batches yet").waitFor();
await page.getByRole("region", { name: "SQL" }).getByText("JOIN tenants").waitFor();
await page
  .getByRole("region", { name: "Plan" })
  .locator(".step", { hasText: /Inner join.*KiB/ })
  .waitFor();

// The marks fade after a while, so the page's clock is held still.
await page.evaluate("{ const now = performance.now(); performance.now = () => now; }");
const markup = "<img src=x onerror=alert(1)>";
await ask(
  "commit",
  `INSERT INTO tickets VALUES (0, 1, '${markup}', NULL); UPDATE tickets SET cost = 99.50 WHERE id = 2; DELETE FROM tickets WHERE id = 4`,
);
await rows.locator("tr.entered", { hasText: markup }).waitFor();
await rows.locator("tr.changed td.differs", { hasText: "99.50" }).waitFor();
await rows.locator("tr.left").waitFor();
await batches.getByText("cost=2 → 99.50").waitFor();
await batches.getByText(/db=\w+\/\w+/).waitFor();
assert.equal(await page.locator("main img").count(), 0);
await capture(page, "query");
const light = await page.evaluate("getComputedStyle(document.body).backgroundColor");
await page.emulateMedia({ colorScheme: "dark" });
assert.notEqual(await page.evaluate("getComputedStyle(document.body).backgroundColor"), light);
await assertFitsPhone("query-phone-dark");

await press("Pause");
await page.getByText("paused").waitFor();
await ask("commit", "DELETE FROM tickets WHERE id = 1");
await page.waitForResponse(/plan/);
assert.ok((await firstColumn()).includes(1));
await page.keyboard.press("Enter");
await assertIds("SELECT id FROM tickets ORDER BY id");

await page.getByLabel("Column").selectOption("tenant");
await page.getByLabel("Value").fill("x");
await page.keyboard.press("Enter");
await page.getByRole("alert").getByText("invalid input syntax").waitFor();
await page.getByLabel("Value").fill("2");
await page.keyboard.press("Enter");
await assertIds("SELECT id FROM tickets WHERE tenant = 2 ORDER BY id");
assert.doesNotMatch(await batches.textContent(), /three|onerror/);

await page.goto(`${server}/#/query=nothing`);
await rows.getByText("The result is empty").waitFor();
await capture(page, "empty-dark");
await page.emulateMedia({ colorScheme: "light" });
await page.goto(`${server}/#/query=none`);
await page.getByRole("alert").getByText('no served query "none"').waitFor();

await page.goto(`${server}/#/query=many`);
await assertIds("SELECT id FROM many ORDER BY id LIMIT 50");
await press("Next");
await assertIds("SELECT id FROM many ORDER BY id OFFSET 50 LIMIT 50");
await ask("commit", "UPDATE many SET n = 2");
await batches.getByText("and 4,990 more events").waitFor();
await ask("commit", "UPDATE many SET n = 0 WHERE id = 77");
await page
  .getByRole("alert")
  .filter({ hasText: /division by zero.*77.*Fix:/ })
  .waitFor();
await capture(page, "query-error");

await page.getByRole("link", { name: "Deltagate" }).press("Enter");
await page.getByRole("row", { name: /many error/ }).waitFor();
await capture(page, "overview");
await assertFitsPhone("overview-phone");

await ask("stop");
await page.getByText("The server does not answer").waitFor();
await capture(page, "reconnecting");
await ask("commit", "UPDATE many SET n = 1 WHERE id = 77");
await ask("start");
await page.getByRole("row", { name: /many live/ }).waitFor();
await page.getByRole("status").getByText("connected").waitFor();
await browser.close();
process.exit(0);
