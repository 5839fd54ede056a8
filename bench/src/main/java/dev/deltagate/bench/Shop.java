package dev.deltagate.bench;

import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;

/**
 * The workloads over customers, their orders and the orders' items.
 *
 * @param customers each has ten orders of three items
 * @param rounds the backlog's length, in rounds of 100 changes in 55 transactions
 */
record Shop(int customers, int rounds) {
  static final String NAME = "shop";

  /** The columns of the shop join's result. */
  static final Table LINES =
      new Table(
          "result",
          "id int, sku varchar, quantity int, status varchar, total numeric(12,2), name varchar");

  private static final Table CUSTOMERS =
      new Table("customers", "id int, name varchar, region varchar");
  private static final Table ITEMS =
      new Table("order_items", "id int, order_id int, sku varchar, quantity int");
  private static final Table ORDERS =
      new Table("orders", "id int, customer_id int, status varchar, total numeric(12,2)");
  private static final List<Table> TABLES = List.of(CUSTOMERS, ITEMS, ORDERS);

  /** Each round has 15 orders of three items, 38 status updates and 2 renames. */
  private static final String BACKLOG =
      """
      DO $$ DECLARE people int := %1$d; placed int := 10 * %1$d; next int := placed; BEGIN
      PERFORM setseed(0.25);
      FOR n IN 1..55 * %3$d LOOP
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

  private static final String FILL =
      """
      INSERT INTO customers SELECT n, 'customer ' || n, 'region ' || n %% 20 FROM generate_series(1, %1$d) n;
      INSERT INTO orders SELECT n, %2$s, (ARRAY['open', 'paid', 'sent'])[1 + n %% 3], n %% 5000 + 0.25 FROM generate_series(1, 10 * %1$d) n;
      INSERT INTO order_items SELECT n, (n + 2) / 3, 'sku' || n %% 1000, 1 + n %% 5 FROM generate_series(1, 30 * %1$d) n;
      """;

  private static final String MARKER =
      """
      INSERT INTO customers VALUES (-%1$d, 'marker', 'region 0');
      INSERT INTO orders VALUES (-%1$d, -%1$d, 'open', 9000 + %1$d);
      INSERT INTO order_items VALUES (-%1$d, -%1$d, 'marker', 1)
      """;

  private static final String ITEMS_FIRST =
      " FROM order_items i JOIN orders o ON o.id = i.order_id JOIN customers c ON c.id = o.customer_id";
  private static final String CUSTOMERS_FIRST =
      " FROM customers c JOIN orders o ON c.id = o.customer_id JOIN order_items i ON o.id = i.order_id";

  /** At size 1, 410,000 rows and a backlog of 200,000 changes. */
  static Shop ofSize(double size) {
    return new Shop((int) Math.max(20, 10_000 * size), (int) Math.max(1, 2000 * size));
  }

  /** More rows under the same backlog. */
  Shop times(int factor) {
    return new Shop(customers * factor, rounds);
  }

  int orders() {
    return 10 * customers;
  }

  Workload join() {
    return workload(NAME, TABLES, spread(), from -> List.of(lines(from)));
  }

  /** The join, with the customers in a database of their own. */
  Workload overTwoDatabases() {
    return workload(
        "two-sources",
        List.of(CUSTOMERS.in("crm"), ITEMS, ORDERS),
        spread(),
        from -> List.of(lines(from)));
  }

  /** One customer has half of all orders. */
  Workload hotKey() {
    return workload(
        "hot-key",
        TABLES,
        "CASE WHEN n % 2 = 0 THEN 1 ELSE " + spread() + " END",
        from -> List.of(lines(from)));
  }

  Workload aggregate() {
    return workload(
        "aggregate",
        TABLES,
        spread(),
        from ->
            List.of(
                "SELECT c.region, o.status, count(*) AS items, sum(i.quantity) AS units"
                    + from
                    + " GROUP BY c.region, o.status"));
  }

  /** Flink SQL rewrites a group's whole order on each change, so the groups are small. */
  Workload topK() {
    return workload(
        "top-k",
        TABLES,
        spread(),
        from ->
            List.of(
                "SELECT customer, id, worth, name FROM (SELECT c.id AS customer, i.id, o.total * i.quantity AS worth, c.name,"
                    + " row_number() OVER (PARTITION BY c.id ORDER BY o.total DESC, i.id) AS place"
                    + from
                    + " WHERE o.status = 'open') r WHERE place <= 3"));
  }

  /** The join for each of twenty regions. */
  Workload twenty() {
    return workload(
        "twenty",
        TABLES,
        spread(),
        from ->
            IntStream.range(0, 20)
                .mapToObj(n -> lines(from) + " WHERE c.region = 'region " + n + "'")
                .toList());
  }

  /** The join's rows for one of the first orders. */
  static String linesOf(int order) {
    return lines(ITEMS_FIRST) + " WHERE i.id BETWEEN " + (order * 3 - 2) + " AND " + order * 3;
  }

  private static String lines(String from) {
    return "SELECT i.id, i.sku, i.quantity, o.status, o.total, c.name" + from;
  }

  /** The customer of order {@code n}. */
  private String spread() {
    return "1 + n::bigint * 7919 % " + customers;
  }

  private Workload workload(
      String name, List<Table> tables, String customer, Function<String, List<String>> queries) {
    return new Workload(
        name,
        tables,
        new Workload.Statements(FILL.formatted(customers, customer)),
        BACKLOG.formatted(customers, customer, rounds),
        MARKER,
        queries.apply(ITEMS_FIRST),
        List.of(
            Workload.union(queries.apply(ITEMS_FIRST)),
            Workload.union(queries.apply(CUSTOMERS_FIRST))),
        100L * rounds);
  }
}
