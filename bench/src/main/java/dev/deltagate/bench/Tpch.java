package dev.deltagate.bench;

import static java.util.Objects.requireNonNull;

import dev.deltagate.client.postgres.Sql;
import io.trino.tpch.LineItem;
import io.trino.tpch.Order;
import io.trino.tpch.TpchColumn;
import io.trino.tpch.TpchEntity;
import io.trino.tpch.TpchTable;
import java.io.IOException;
import java.io.InputStream;
import java.io.StringReader;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.postgresql.PGConnection;

/**
 * TPC-H's tables under refreshes, with the data and the queries' text from the generator's jar.
 *
 * <p>The last third of the orders is held back. The backlog takes turns to insert one of them with
 * its line items, as RF1 does, and to delete one of the first third with its line items, as RF2
 * does. Each is a transaction.
 */
final class Tpch {
  static final List<Integer> QUERIES = List.of(3, 5, 9, 13, 18);

  /** 60,000 orders, for a backlog of about 200,000 changes. */
  private static final double SCALE_FACTOR = 0.04;

  private static final Map<String, String> KEYS =
      Map.of(
          "lineitem", "l_orderkey, l_linenumber",
          "orders", "o_orderkey",
          "customer", "c_custkey",
          "part", "p_partkey",
          "partsupp", "ps_partkey, ps_suppkey",
          "supplier", "s_suppkey",
          "nation", "n_nationkey",
          "region", "r_regionkey");

  private static final String HOLD_BACK =
      """
      CREATE TABLE new_orders AS SELECT * FROM orders WHERE o_orderkey >= %1$d;
      CREATE TABLE new_lineitem AS SELECT * FROM lineitem WHERE l_orderkey >= %1$d;
      CREATE INDEX ON new_orders (o_orderkey);
      CREATE INDEX ON new_lineitem (l_orderkey);
      DELETE FROM orders WHERE o_orderkey >= %1$d;
      DELETE FROM lineitem WHERE l_orderkey >= %1$d
      """;

  private static final String REFRESHES =
      """
      DO $$ DECLARE
        added bigint[] := ARRAY(SELECT o_orderkey FROM new_orders ORDER BY 1);
        removed bigint[] := ARRAY(SELECT o_orderkey FROM orders WHERE o_orderkey > 0 ORDER BY 1);
      BEGIN FOR n IN 1..cardinality(added) LOOP
        INSERT INTO orders SELECT * FROM new_orders WHERE o_orderkey = added[n];
        INSERT INTO lineitem SELECT * FROM new_lineitem WHERE l_orderkey = added[n];
        COMMIT;
        DELETE FROM lineitem WHERE l_orderkey = removed[n];
        DELETE FROM orders WHERE o_orderkey = removed[n];
        COMMIT;
      END LOOP; END $$
      """;

  /** An order that passes every query's filters, and is worth more than any other. */
  private static final String MARKER =
      """
      INSERT INTO region VALUES (-%1$d, 'ASIA', '');
      INSERT INTO nation VALUES (-%1$d, 'MARKER', -%1$d, '');
      INSERT INTO supplier (s_suppkey, s_nationkey) VALUES (-%1$d, -%1$d);
      INSERT INTO part (p_partkey, p_name) VALUES (-%1$d, 'green');
      INSERT INTO partsupp (ps_partkey, ps_suppkey, ps_supplycost) VALUES (-%1$d, -%1$d, 1);
      INSERT INTO customer (c_custkey, c_name, c_nationkey, c_mktsegment) VALUES (-%1$d, 'marker', -%1$d, 'BUILDING');
      INSERT INTO orders (o_orderkey, o_custkey, o_totalprice, o_orderdate, o_shippriority, o_comment)
        VALUES (-%1$d, -%1$d, 9000000 + %1$d, '1994-06-01', 0, '');
      INSERT INTO lineitem (l_orderkey, l_linenumber, l_partkey, l_suppkey, l_quantity, l_extendedprice, l_discount, l_shipdate)
        VALUES (-%1$d, 1, -%1$d, -%1$d, 400, 9000000 + %1$d, 0, '1995-06-01')
      """;

  private final Generated data;
  private final long changedOrders;
  private final long changedLineItems;

  Tpch(double size) {
    double scaleFactor = SCALE_FACTOR * size;
    List<Long> keys = new ArrayList<>();
    for (Order order : TpchTable.ORDERS.createGenerator(scaleFactor, 1, 1)) {
      keys.add(order.getOrderKey());
    }
    int third = keys.size() / 3;
    data = new Generated(scaleFactor, keys.get(keys.size() - third));
    long lineItems = 0;
    for (LineItem item : TpchTable.LINE_ITEM.createGenerator(scaleFactor, 1, 1)) {
      if (item.getOrderKey() < keys.get(third) || item.getOrderKey() >= data.firstHeldBack) {
        lineItems++;
      }
    }
    changedOrders = 2L * third;
    changedLineItems = lineItems;
  }

  Workload workload(int query) throws IOException {
    String sql = text(query);
    return new Workload(
        "tpch-" + query,
        TpchTable.getTables().stream().map(Tpch::table).toList(),
        data,
        REFRESHES,
        MARKER,
        List.of(sql),
        List.of(TpchFlinkSql.query(query)),
        changedOrders + (sql.contains("lineitem") ? changedLineItems : 0));
  }

  private static String text(int query) throws IOException {
    try (InputStream file = TpchTable.class.getResourceAsStream("queries/q" + query + ".sql")) {
      return new String(requireNonNull(file).readAllBytes(), StandardCharsets.UTF_8)
          .replaceAll("--.*", "");
    }
  }

  private static Table table(TpchTable<?> table) {
    return new Table(
        table.getTableName(),
        table.getColumns().stream()
            .map(column -> column.getColumnName() + " " + type(column))
            .collect(Collectors.joining(", ")),
        requireNonNull(KEYS.get(table.getTableName())),
        Table.MAIN_DATABASE);
  }

  private static String type(TpchColumn<?> column) {
    return switch (column.getType().getBase()) {
      case IDENTIFIER -> "bigint";
      case INTEGER -> "int";
      case DOUBLE -> "numeric(15,2)";
      case DATE -> "date";
      case VARCHAR -> "varchar";
    };
  }

  private record Generated(double scaleFactor, long firstHeldBack) implements Workload.Fill {
    @Override
    public void into(Connection connection) throws SQLException, IOException {
      for (TpchTable<?> table : TpchTable.getTables()) {
        StringBuilder lines = new StringBuilder();
        for (TpchEntity row : table.createGenerator(scaleFactor, 1, 1)) {
          // The generator ends each line with a delimiter.
          String line = row.toLine();
          lines.append(line, 0, line.length() - 1).append('\n');
        }
        Sql.execute(connection, "CREATE TEMPORARY TABLE raw (LIKE " + table.getTableName() + ")");
        connection
            .unwrap(PGConnection.class)
            .getCopyAPI()
            .copyIn("COPY raw FROM STDIN (DELIMITER '|')", new StringReader(lines.toString()));
        // With few suppliers, the generator repeats some of a part's.
        Sql.execute(
            connection,
            "INSERT INTO %s SELECT * FROM raw ON CONFLICT DO NOTHING; DROP TABLE raw"
                .formatted(table.getTableName()));
      }
      Sql.execute(connection, HOLD_BACK.formatted(firstHeldBack));
    }
  }
}
