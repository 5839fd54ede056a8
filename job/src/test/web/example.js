// The page in examples/live, bundled and served as its start script does.
import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
import { ask, capture, eventually, openBrowser, server } from "./harness.js";

const folder = fileURLToPath(new URL("../../../../examples/live/", import.meta.url));
const esbuild = createRequire(folder)("esbuild");
const bundler = await esbuild.context({
  absWorkingDir: folder,
  entryPoints: ["page.js"],
  bundle: true,
  format: "esm",
  outfile: "bundle.js",
  write: false,
});
await bundler.serve({ servedir: folder, host: "127.0.0.1", port: Number(process.env.PAGE_PORT) });

const { browser, page } = await openBrowser();
await page.goto(`http://127.0.0.1:${process.env.PAGE_PORT}/?server=${server}`);
await page.getByText("Website: 0 of 1 done").waitFor();
await ask(
  "commit",
  "UPDATE tasks SET done = true WHERE id = 1; UPDATE projects SET name = 'Payments' WHERE id = 2",
);
await page.getByText("Website: 1 of 1 done").waitFor();
await page.getByText("Send invoices (Payments)").waitFor();

await ask("commit", `SELECT setseed(0.5); ${process.env.TRAFFIC.repeat(40)}`);
const open = await ask(
  "rows",
  "SELECT title || ' (' || name || ')' AS line FROM tasks t JOIN projects p ON p.id = project_id WHERE NOT done ORDER BY t.id",
);
await eventually(async () =>
  assert.deepEqual(
    await page.locator("#open_tasks li").allTextContents(),
    open.map((row) => row.line),
  ),
);
await capture(page, "example");
await browser.close();
await bundler.dispose();
process.exit(0);
