package dev.deltagate.bench;

import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Spelling;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;

/**
 * Tables, queries over them, and a backlog of writes.
 *
 * @param tables each table's columns, spelled so that PostgreSQL and Flink both read them
 * @param marker a transaction that changes every result through every table; {@code %1$d} is a
 *     number that differs each time. A result that shows it has seen all that came before.
 * @param rows how many rows the snapshot has
 * @param changes how many changes the backlog has
 */
record Workload(
    String name,
    Map<String, String> tables,
    String fill,
    String backlog,
    String marker,
    List<String> queries,
    long rows,
    long changes) {
  static final List<String> NAMES =
      List.of("shop", "aggregate", "top-k", "hot-key", "bank", "twenty");

  private static final Map<String, String> SHOP =
      new TreeMap<>(
          Map.of(
              "customers", "id int, name varchar, region varchar",
              "orders", "id int, customer_id int, status varchar, total decimal(12, 2)",
              "order_items", "id int, order_id int, sku varchar, quantity int"));

  /** 30,000 orders of three items, 76,000 status updates and 4,000 renames, interleaved. */
  private static final String SHOP_BACKLOG =
      """
      DO $$ DECLARE people int := 10000 * %1$d; placed int := 100000 * %1$d; next int := placed; BEGIN
      PERFORM setseed(0.25);
      FOR n IN 1..110000 LOOP
        DECLARE customer int := %2$s; chosen int := 1 + floor(random() * placed); BEGIN
        IF n %% 55 < 15 THEN
          next := next + 1;
          INSERT INTO orders VALUES (next, customer, 'open', n %% 5000 + 0.5);
          INSERT INTO order_items SELECT next * 3 - i, next, 'sku' || (n + i) %% 1000, i + 1 FROM generate_series(0, 2) i;
        ELSIF n %% 55 < 53 THEN
          UPDATE orders SET status = CASE status WHEN 'open' THEN 'paid' WHEN 'paid' THEN 'sent' ELSE 'open' END WHERE id = chosen;
        ELSE
          UPDATE customers SET name = 'renamed ' || n WHERE id = 2 + chosen %% (people - 1);
        END IF;
        END;
        COMMIT;
      END LOOP; END $$
      """;

  private static final String SHOP_FILL =
      """
      INSERT INTO customers SELECT n, 'customer ' || n, 'region ' || n %% 20 FROM generate_series(1, 10000 * %1$d) n;
      INSERT INTO orders SELECT n, %2$s, (ARRAY['open', 'paid', 'sent'])[1 + n %% 3], n %% 5000 + 0.25 FROM generate_series(1, 100000 * %1$d) n;
      INSERT INTO order_items SELECT n, (n + 2) / 3, 'sku' || n %% 1000, 1 + n %% 5 FROM generate_series(1, 300000 * %1$d) n;
      """;

  private static final String SHOP_MARKER =
      """
      INSERT INTO customers VALUES (-%1$d, 'marker', 'region 0');
      INSERT INTO orders VALUES (-%1$d, -%1$d, 'open', 9000 + %1$d);
      INSERT INTO order_items VALUES (-%1$d, -%1$d, 'marker', 1)
      """;

  private static final String JOINED =
      " FROM order_items i JOIN orders o ON o.id = i.order_id JOIN customers c ON c.id = o.customer_id";
  private static final String LINES =
      "SELECT i.id, i.sku, i.quantity, o.status, o.total, c.name" + JOINED;

  static Workload named(String name, int scale) {
    return switch (name) {
      case "shop", "hot-key" -> shop(name, scale, List.of(LINES));
      case "aggregate" ->
          shop(
              name,
              scale,
              List.of(
                  "SELECT c.region, o.status, count(*) AS items, sum(i.quantity) AS units"
                      + JOINED
                      + " GROUP BY c.region, o.status"));
      // Flink SQL rewrites a group's whole order on each change, so the groups are small.
      case "top-k" ->
          shop(
              name,
              scale,
              List.of(
                  "SELECT customer, id, worth, name FROM (SELECT c.id AS customer, i.id, o.total * i.quantity AS worth, c.name,"
                      + " row_number() OVER (PARTITION BY c.id ORDER BY o.total DESC, i.id) AS place"
                      + JOINED
                      + " WHERE o.status = 'open') r WHERE place <= 3"));
      case "twenty" ->
          shop(
              name,
              scale,
              IntStream.range(0, 20)
                  .mapToObj(n -> LINES + " WHERE c.region = 'region " + n + "'")
                  .toList());
      case "bank" -> bank();
      case Timers.NAME -> Timers.workload(scale);
      case Tree.NAME -> Tree.workload(scale);
      default ->
          throw DeltagateException.invalid(
              "there is no workload \"" + name + "\"", Spelling.suggest(name, NAMES));
    };
  }

  /** Under a hot key, one customer has half of all orders. */
  private static Workload shop(String name, int scale, List<String> queries) {
    String spread = "1 + n::bigint * 7919 % (10000 * " + scale + ")";
    String customer =
        name.equals("hot-key") ? "CASE WHEN n % 2 = 0 THEN 1 ELSE " + spread + " END" : spread;
    return new Workload(
        name,
        SHOP,
        SHOP_FILL.formatted(scale, customer),
        SHOP_BACKLOG.formatted(scale, customer),
        SHOP_MARKER,
        queries,
        410_000L * scale,
        200_000);
  }

  private static Workload bank() {
    return new Workload(
        "bank",
        Map.of("accounts", "id int, balance bigint"),
        "INSERT INTO accounts SELECT n, 1000 FROM generate_series(1, 100000) n",
        """
        DO $$ BEGIN FOR n IN 1..100000 LOOP
          UPDATE accounts SET balance = balance - (1 + n % 90) WHERE id = 1 + n * 7919 % 100000;
          UPDATE accounts SET balance = balance + (1 + n % 90) WHERE id = 1 + n * 6007 % 100000;
          COMMIT;
        END LOOP; END $$
        """,
        "INSERT INTO accounts VALUES (-%1$d, 1000000)",
        List.of("SELECT sum(balance) AS total FROM accounts"),
        100_000,
        200_000);
  }

  /** Flink SQL needs whole old rows, so every contender's tables have them. */
  String schema() {
    StringBuilder sql = new StringBuilder();
    tables.forEach(
        (table, columns) ->
            sql.append(
                "CREATE TABLE "
                    + table
                    + " ("
                    + columns
                    + ", PRIMARY KEY (id)); ALTER TABLE "
                    + table
                    + " REPLICA IDENTITY FULL;"));
    return sql
        + fill
        + "; ANALYZE; CREATE PUBLICATION everything FOR TABLE "
        + String.join(", ", tables.keySet());
  }

  /** All queries as one, which lets Flink SQL share their sources and subplans. */
  String union() {
    return String.join(" UNION ALL ", queries);
  }
}
