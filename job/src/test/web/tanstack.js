// TanStack DB's Electric collection, as published, against PostgreSQL's answers.
import assert from "node:assert/strict";
import { createCollection } from "@tanstack/db";
import { electricCollectionOptions } from "@tanstack/electric-db-collection";
import { ask, eventually, server } from "./harness.js";

function collect(params, options = {}) {
  const collection = createCollection(
    electricCollectionOptions({
      shapeOptions: { url: `${server}/v1/shape`, params, ...options },
      getKey: (row) => String(row.id),
    }),
  );
  collection.subscribeChanges(() => {});
  return collection;
}

function plain(collection) {
  return collection.toArray
    .map((row) => Object.fromEntries(Object.entries(row).filter(([name]) => !name.startsWith("$"))))
    .sort((a, b) => (a.id < b.id ? -1 : 1));
}

const answer = (sql) => ask("rows", `${sql} ORDER BY id`);
const joined =
  "SELECT t.id, t.tenant, t.status, t.cost::text, n.name FROM tickets t JOIN tenants n ON n.id = t.tenant";
const shapes = [
  [collect({ table: "tickets" }), joined],
  [collect({ table: "tickets", replica: "full" }, { liveSse: true }), joined],
  [
    collect({
      table: "tickets",
      columns: ["id", "status"],
      where: `"tenant" = $1 AND (status = 'open')`,
      params: ["2"],
    }),
    "SELECT id, status FROM tickets WHERE tenant = 2 AND status = 'open'",
  ],
];

async function assertAnswers() {
  for (const [collection, sql] of shapes) {
    assert.deepEqual(plain(collection), await answer(sql));
  }
}

await eventually(assertAnswers);

// Once a write has been awaited, the rows must show it, whether or not it changed them.
for (const write of [
  "UPDATE tickets SET tenant = 1 + tenant % 3 WHERE id < 20",
  "DELETE FROM tickets WHERE id % 5 = 0; INSERT INTO tickets VALUES (99, 2, 'open', 1.50)",
  "UPDATE tenants SET name = 'renamed' WHERE id = 1",
  "UPDATE tickets SET cost = cost",
  "INSERT INTO unread VALUES (1)",
]) {
  const xid = await ask("commit", write);
  await Promise.all(shapes.map(([collection]) => collection.utils.awaitTxId(xid, 60_000)));
  await assertAnswers();
}

const kinds = collect({ table: "kinds" });
await kinds.preload();
assert.deepEqual(plain(kinds).at(-1), {
  id: 9007199254740993n,
  "é b": true,
  n: "1.50",
  f: 0.1,
  j: { a: [true] },
  a: [
    [1, null],
    [3, 4],
  ],
  t: ["a,b"],
  span: "P1Y2M-3DT4H5M6.5S",
  at: "2020-01-02 03:04:05.123456+00",
  raw: "\\x01ff",
});
await ask("commit", "SET IntervalStyle = iso_8601");
assert.deepEqual(
  plain(kinds).map((row) => row.span),
  (await answer("SELECT id, span FROM kinds")).map((row) => row.span),
);

for (const [parameters, status, said] of [
  ["table=tickets&offset=now&log=changes_only", 400, /eager/],
  ["table=tickets&offset=-1&subset__where=true", 400, /eager/],
  ["table=tickets&offset=-1&where=cost>1", 400, /column = value/],
  ["table=tickets&offset=-1&where=id=$1", 400, /params\[1\]/],
  ["table=tickets&offset=-1&columns=status", 400, /include its key/],
  ["table=tickets&offset=5_0", 400, /handle/],
  ["table=repeated&offset=-1", 400, /give it a key/],
  ["table=none&offset=-1", 404, /no served query/],
  ["table=tickets&offset=5_0&handle=other", 409, /must-refetch/],
]) {
  const response = await fetch(`${server}/v1/shape?${parameters}`);
  assert.equal(response.status, status, parameters);
  assert.match(await response.text(), said);
}

await ask("stop");
await ask("commit", "UPDATE tickets SET status = 'open' WHERE id < 9");
await ask("start");
await eventually(assertAnswers);

// The edit takes two columns away and adds one, which only a refetch can show.
const edited = "SELECT id, tenant, status, id > 10 AS late FROM tickets";
await ask("edit", edited);
shapes[0][1] = shapes[1][1] = edited;
await ask("commit", "DELETE FROM tickets WHERE id = 99");
await eventually(assertAnswers);
process.exit(0);
