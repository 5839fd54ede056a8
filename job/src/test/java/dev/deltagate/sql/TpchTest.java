package dev.deltagate.sql;

import static org.assertj.core.api.Assertions.assertThat;

import io.trino.tpch.TpchColumn;
import io.trino.tpch.TpchEntity;
import io.trino.tpch.TpchTable;
import java.io.IOException;
import java.io.StringReader;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.postgresql.PGConnection;

/** The 22 TPC-H queries, whose text and data the generator's jar supplies, under changing data. */
class TpchTest {
  private static final double SCALE = 0.002;
  private static final Map<String, String> KEYS =
      Map.of(
          "lineitem",
          "l_orderkey, l_linenumber",
          "orders",
          "o_orderkey",
          "customer",
          "c_custkey",
          "part",
          "p_partkey",
          "partsupp",
          "ps_partkey, ps_suppkey",
          "supplier",
          "s_suppkey",
          "nation",
          "n_nationkey",
          "region",
          "r_regionkey");

  /** So little data matches few of the queries' constants by chance, so these steer it to them. */
  private static final List<String> TRANSACTIONS =
      List.of(
          """
          UPDATE supplier SET s_nationkey = (ARRAY[2, 3, 6, 7, 20, 8])[s_suppkey % 6 + 1];
          UPDATE customer SET c_nationkey = (ARRAY[2, 6, 7, 8])[c_custkey % 4 + 1] WHERE c_custkey % 3 = 0;
          UPDATE part SET p_brand = 'Brand#23', p_container = 'MED BOX', p_size = 5 WHERE p_partkey % 15 = 0;
          UPDATE part SET p_type = 'ECONOMY ANODIZED STEEL' WHERE p_partkey % 20 = 1;
          UPDATE part SET p_type = 'LARGE PLATED BRASS', p_size = 15 WHERE p_partkey % 20 = 2;
          UPDATE part SET p_name = 'forest green' WHERE p_partkey % 20 = 3;
          UPDATE lineitem SET l_quantity = 50 WHERE l_orderkey % 200 = 7""",
          """
          CREATE TABLE gone AS SELECT * FROM lineitem WHERE (l_orderkey + l_linenumber) % 9 = 0;
          DELETE FROM lineitem WHERE (l_orderkey + l_linenumber) % 9 = 0;
          DELETE FROM orders WHERE o_custkey % 11 = 0;
          DELETE FROM partsupp WHERE ps_availqty % 7 = 0;
          UPDATE supplier SET s_comment = 'Customer has Complaints' WHERE s_suppkey = 4""",
          """
          INSERT INTO lineitem SELECT * FROM gone WHERE l_linenumber < 4;
          INSERT INTO customer SELECT c_custkey + 1000, c_name, c_address, c_nationkey, c_phone, c_acctbal + 1, c_mktsegment, c_comment FROM customer WHERE c_custkey % 5 = 0;
          UPDATE orders SET o_custkey = o_custkey + 1000, o_orderdate = o_orderdate - 40 WHERE o_custkey % 10 = 0;
          UPDATE lineitem SET l_discount = 0.06, l_shipdate = l_shipdate + 45 WHERE l_partkey % 13 = 0;
          UPDATE partsupp SET ps_supplycost = 1.01 WHERE (ps_partkey + ps_suppkey) % 17 = 0""");

  @Test
  void everyQueryAgreesWithPostgresUnderInsertsUpdatesAndDeletes()
      throws SQLException, IOException {
    try (SqlOracle oracle = new SqlOracle("")) {
      for (TpchTable<?> table : TpchTable.getTables()) {
        load(oracle, table);
      }
      oracle.execute("CREATE INDEX ON lineitem (l_partkey); ANALYZE");
      List<SqlOracle.Kept> queries =
          IntStream.rangeClosed(1, 22)
              .mapToObj(number -> oracle.keep(query(oracle, number), number))
              .toList();
      Map<String, Set<SqlOracle.Answer>> answers = new HashMap<>();
      for (int step = 0; step <= TRANSACTIONS.size(); step++) {
        if (step > 0) {
          oracle.execute(TRANSACTIONS.get(step - 1));
        }
        queries.forEach(
            query ->
                answers
                    .computeIfAbsent(query.sql(), sql -> new HashSet<>())
                    .add(oracle.assertAgrees(query)));
      }
      answers.forEach(
          (sql, seen) ->
              assertThat(seen).as(sql).hasSizeGreaterThan(1).noneMatch(SqlOracle.Answer::failed));
      // Only the queries that compare with one overall figure may have a join without a key.
      assertThat(
              IntStream.rangeClosed(1, 22)
                  .filter(
                      number ->
                          Explain.render(oracle.compile(queries.get(number - 1).sql()))
                              .contains("every row of the other side")))
          .containsExactly(11, 16, 22);
    }
  }

  /** Runs any statements before the query itself, such as the one that makes a view. */
  private static String query(SqlOracle oracle, int number) {
    List<String> statements =
        List.of(
            SqlOracle.resource("/io/trino/tpch/queries/q" + number + ".sql")
                .replaceAll("--.*", "")
                .strip()
                .split(";(?=\\s*\\S)", -1));
    statements.subList(0, statements.size() - 1).forEach(oracle::execute);
    return statements.get(statements.size() - 1).replace(";", "");
  }

  private static <E extends TpchEntity> void load(SqlOracle oracle, TpchTable<E> table)
      throws SQLException, IOException {
    String name = table.getTableName();
    String columns =
        table.getColumns().stream()
            .map(column -> column.getColumnName() + " " + type(column))
            .collect(Collectors.joining(", "));
    StringBuilder lines = new StringBuilder();
    table
        .createGenerator(SCALE, 1, 1)
        .forEach(entity -> lines.append(entity.toLine().replaceFirst("\\|$", "\n")));
    oracle.execute(
        "CREATE TABLE "
            + name
            + " ("
            + columns
            + ", PRIMARY KEY ("
            + KEYS.get(name)
            + ")); CREATE TABLE raw_"
            + name
            + " (LIKE "
            + name
            + ")");
    try (Connection connection = oracle.database().connect()) {
      connection
          .unwrap(PGConnection.class)
          .getCopyAPI()
          .copyIn(
              "COPY raw_" + name + " FROM STDIN (DELIMITER '|')",
              new StringReader(lines.toString()));
    }
    // With so few suppliers, the generator repeats some of a part's.
    oracle.execute(
        "INSERT INTO " + name + " SELECT * FROM raw_" + name + " ON CONFLICT DO NOTHING");
  }

  private static String type(TpchColumn<?> column) {
    return switch (column.getType().getBase()) {
      case IDENTIFIER -> "bigint";
      case INTEGER -> "integer";
      case DOUBLE -> "numeric(15, 2)";
      case DATE -> "date";
      case VARCHAR -> "varchar";
    };
  }
}
