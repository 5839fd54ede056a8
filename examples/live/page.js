// Each collection is one of the pipeline's queries. The join and the counts happen on the server.
import { createCollection } from "@tanstack/db";
import { electricCollectionOptions } from "@tanstack/electric-db-collection";

const server = new URLSearchParams(location.search).get("server") ?? "http://127.0.0.1:8080";

function keepList(query, describe) {
  const rows = createCollection(
    electricCollectionOptions({
      shapeOptions: {
        url: `${server}/v1/shape`,
        params: { table: query },
        // An answer that was cut off is asked for again. By default the collection would stop.
        onError: (error) => (error.status === 200 ? {} : undefined),
      },
      getKey: (row) => row.id,
    }),
  );
  const draw = () => {
    const items = rows.toArray
      .toSorted((a, b) => a.id - b.id)
      .map((row) => {
        const item = document.createElement("li");
        item.append(...describe(row));
        return item;
      });
    document.getElementById(query).replaceChildren(...items);
  };
  rows.subscribeChanges(draw, { includeInitialState: true });
}

keepList("progress", ({ name, tasks, done }) => [
  // A count is a bigint.
  Object.assign(document.createElement("progress"), { max: Number(tasks) || 1, value: Number(done) }),
  `${name}: ${done} of ${tasks} done`,
]);
keepList("open_tasks", ({ title, project }) => [`${title} (${project})`]);
