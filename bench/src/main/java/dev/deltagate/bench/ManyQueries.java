package dev.deltagate.bench;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;

/**
 * A join for each of many tenants, and a backlog that concerns only the first. The data is the same
 * however many of the queries run.
 */
enum ManyQueries {
  /** Each tenant's readings have a table of their own. */
  OWN_TABLES,

  /** All readings are in one table, and each query has a filter. */
  ONE_TABLE;

  static final int TENANTS = 200;

  private static final String READINGS = "id int, tenant int, gauge_id int, value int";
  private static final int ROWS_PER_TENANT = 200;

  String label() {
    return name().toLowerCase(Locale.ROOT).replace('_', ' ');
  }

  /** At size 1, the backlog is 200,000 transactions of one update. */
  Workload workload(int queries, double size) {
    List<Table> tables = new ArrayList<>(List.of(new Table("gauges", "id int, name varchar")));
    IntStream.range(0, TENANTS)
        .mapToObj(this::table)
        .distinct()
        .forEach(name -> tables.add(new Table(name, READINGS)));
    StringBuilder fill =
        new StringBuilder(
            "INSERT INTO gauges SELECT n, 'gauge ' || n FROM generate_series(0, 99) n;");
    for (int tenant = 0; tenant < TENANTS; tenant++) {
      fill.append(
          "INSERT INTO %1$s SELECT %2$d * %3$d + n, %2$d, n %% 100, 0 FROM generate_series(1, %3$d) n;"
              .formatted(table(tenant), tenant, ROWS_PER_TENANT));
    }
    int updates = (int) Math.max(1, 200_000 * size);
    return Workload.of(
        "many",
        tables,
        fill.toString(),
        "DO $$ BEGIN FOR n IN 1..%d LOOP UPDATE %s SET value = value + 1 WHERE id = 1 + n %% %d; COMMIT; END LOOP; END $$"
            .formatted(updates, table(0), ROWS_PER_TENANT),
        "INSERT INTO " + table(0) + " VALUES (-%1$d, 0, 0, 0)",
        IntStream.range(0, queries).mapToObj(this::query).toList(),
        updates);
  }

  private String table(int tenant) {
    return this == OWN_TABLES ? "readings_" + tenant : "readings";
  }

  private String query(int tenant) {
    return "SELECT r.id, r.value, g.name FROM %s r JOIN gauges g ON g.id = r.gauge_id WHERE r.tenant = %d"
        .formatted(table(tenant), tenant);
  }
}
