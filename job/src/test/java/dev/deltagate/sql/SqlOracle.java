package dev.deltagate.sql;

import static org.assertj.core.api.Assertions.assertThat;

import dev.deltagate.client.postgres.ServerErrors;
import dev.deltagate.engine.Simulation;
import dev.deltagate.model.catalog.FunctionServer;
import dev.deltagate.model.catalog.Table;
import dev.deltagate.model.catalog.TableName;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.RowBuilder;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import dev.deltagate.model.value.ValueJson;
import dev.deltagate.model.value.ValueText;
import dev.deltagate.plan.QueryOptions;
import dev.deltagate.plan.QueryPlan;
import dev.deltagate.source.postgres.PostgresCatalog;
import dev.deltagate.testing.TestDatabase;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.apache.flink.util.InstantiationUtil;

/** A database, and queries over it that are kept by the engine and rerun by PostgreSQL. */
final class SqlOracle implements AutoCloseable {
  private final TestDatabase database;
  private final SqlCompiler compiler;
  private final Map<TableName, List<Row>> tables = new HashMap<>();
  private final Connection connection;
  private final PostgresCatalog catalog;

  /** What both the engine and the server take for now(). */
  private Instant clock = Lending.START;

  /** What a query gives: its rows as sorted JSON, or why there are none. */
  record Answer(List<String> rows, String error) {
    boolean failed() {
      return !error.isEmpty();
    }

    /** The same answer with 1.0 and 1.00 spelled alike, as they are to a reader of the deltas. */
    Answer byValue() {
      return new Answer(
          rows.stream()
              .map(row -> row.replaceAll("(?<=\\d)(?:(\\.\\d*[1-9])0+|\\.0+)(?=[,}\\]])", "$1"))
              .sorted()
              .toList(),
          error);
    }
  }

  /** A query that the engine keeps. */
  final class Kept {
    private final String sql;
    private final QueryPlan plan;
    private final Simulation simulation;
    private long asked;

    private Kept(SqlCompiler compiler, String sql, long seed, QueryOptions options) {
      this.sql = sql;
      plan = throughSerialization(compiler.compile(sql, null, options));
      simulation = new Simulation(plan, "db", seed, this::compute, options);
    }

    private List<FunctionServer.Answer> compute(String expression, int arguments, List<Row> rows) {
      asked += rows.size();
      return catalog.functions().orElseThrow().server().compute(expression, arguments, rows);
    }

    /** For how many sets of arguments the server has been asked. */
    long asked() {
      return asked;
    }

    String sql() {
      return sql;
    }

    /** Feeds the engine what has changed since the last call, as one transaction. */
    Answer catchUp() {
      simulation.setClock(ChronoUnit.MICROS.between(Instant.EPOCH, clock));
      simulation.update(table -> tables.computeIfAbsent(table.name(), name -> read(table)));
      SqlType row = SqlType.compositeOf("record", plan.schema().names(), plan.schema().types());
      return simulation
          .error()
          .map(error -> new Answer(List.of(), error))
          .orElseGet(
              () ->
                  new Answer(
                      simulation.rows().stream()
                          .map(
                              each ->
                                  ValueJson.toJsonb(row, new Value.Composite(each.values()))
                                      .toString())
                          .sorted()
                          .toList(),
                      ""));
    }

    long reads() {
      return simulation.reads();
    }
  }

  SqlOracle(String setup) {
    this(TestDatabase.create(), setup);
  }

  SqlOracle(TestDatabase database, String setup) {
    this.database = database;
    connection = database.connect();
    execute("SET TimeZone = 'UTC'; SET jit = off; SET synchronous_commit = off; " + setup);
    catalog = new PostgresCatalog("db", connection);
    compiler = new SqlCompiler(Map.of("db", catalog));
  }

  static String resource(String name) {
    try (InputStream in = SqlOracle.class.getResourceAsStream(name)) {
      return new String(in.readAllBytes(), StandardCharsets.UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** The entries of a resource, one a line; an indented line continues the one before. */
  static List<String> entries(String name) {
    return Pattern.compile("\n(?! )")
        .splitAsStream(resource(name))
        .filter(entry -> !entry.isBlank() && !entry.startsWith("--"))
        .toList();
  }

  TestDatabase database() {
    return database;
  }

  Connection connection() {
    return connection;
  }

  QueryPlan compile(String sql) {
    return compiler.compile(sql, null);
  }

  Kept keep(String sql, long seed) {
    return keep(sql, seed, QueryOptions.DEFAULT);
  }

  Kept keep(String sql, long seed, QueryOptions options) {
    return new Kept(compiler, sql, seed, options);
  }

  /** Keeps a query as another compiler plans it. */
  Kept keep(SqlCompiler other, String sql) {
    return new Kept(other, sql, 0, QueryOptions.DEFAULT);
  }

  void setClock(Instant time) {
    clock = time;
  }

  /** The query with each reading of the clock replaced by its value. */
  private String atClock(String sql) {
    String now = "'" + clock + "'::timestamptz";
    return sql.replaceAll("\\bnow\\(\\)|\\bcurrent_timestamp\\b", "(" + now + ")")
        .replaceAll("\\bcurrent_date\\b", "(" + now + "::date)")
        .replaceAll("\\blocaltimestamp\\b", "(" + now + "::timestamp)");
  }

  void execute(String sql) {
    tables.clear();
    try (Statement statement = connection.createStatement()) {
      statement.setEscapeProcessing(false);
      statement.execute(sql);
    } catch (SQLException e) {
      throw new IllegalStateException(e.getMessage() + " in " + sql, e);
    }
  }

  Answer rerun(String sql) {
    try {
      return new Answer(
          select("SELECT to_jsonb(tested_row.*) FROM (\n" + atClock(sql) + "\n) tested_row")
              .stream()
              .map(row -> row.get(0))
              .sorted()
              .toList(),
          "");
    } catch (SQLException e) {
      return new Answer(List.of(), ServerErrors.message(e));
    }
  }

  /** Asserts that both give the same rows, or that both fail, and returns that answer. */
  Answer assertAgrees(Kept query) {
    return assertAgrees(query, query.sql());
  }

  /** The same, where the server is given an equivalent query. */
  Answer assertAgrees(Kept query, String equivalent) {
    Answer expected = rerun(equivalent).byValue();
    Answer actual = query.catchUp().byValue();
    assertThat(actual.failed())
        .as(
            "%s%nfails here: %s%nfails in PostgreSQL: %s",
            query.sql(), actual.error(), expected.error())
        .isEqualTo(expected.failed());
    assertThat(actual.rows()).as(query.sql()).isEqualTo(expected.rows());
    return expected;
  }

  /** The first column of a query's rows, as text. */
  List<String> column(String sql) {
    try {
      return select(sql).stream().map(row -> row.get(0)).toList();
    } catch (SQLException e) {
      throw new IllegalStateException(e.getMessage() + " in " + sql, e);
    }
  }

  List<Row> read(Table table) {
    String columns =
        table.columns().stream()
            .map(column -> '"' + column.name() + '"')
            .collect(Collectors.joining(", "));
    try {
      List<Row> rows = new ArrayList<>();
      for (List<String> texts :
          select(
              "SELECT "
                  + columns
                  + " FROM \""
                  + table.name().schema()
                  + "\".\""
                  + table.name().table()
                  + '"')) {
        RowBuilder row = new RowBuilder();
        for (int i = 0; i < texts.size(); i++) {
          row.add(
              texts.get(i) == null
                  ? Value.NULL
                  : ValueText.parse(table.columns().get(i).type(), texts.get(i)));
        }
        rows.add(row.build());
      }
      return rows;
    } catch (SQLException e) {
      throw new IllegalStateException(e);
    }
  }

  private List<List<String>> select(String sql) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      statement.setEscapeProcessing(false);
      ResultSet result = statement.executeQuery(sql);
      List<List<String>> rows = new ArrayList<>();
      while (result.next()) {
        List<String> row = new ArrayList<>();
        for (int i = 1; i <= result.getMetaData().getColumnCount(); i++) {
          row.add(result.getString(i));
        }
        rows.add(row);
      }
      return rows;
    }
  }

  /** A plan reaches its operators only this way. */
  private static QueryPlan throughSerialization(QueryPlan plan) {
    try {
      return InstantiationUtil.clone(plan);
    } catch (IOException | ClassNotFoundException e) {
      throw new IllegalStateException(e);
    }
  }

  @Override
  public void close() throws SQLException {
    connection.close();
    database.close();
  }
}
