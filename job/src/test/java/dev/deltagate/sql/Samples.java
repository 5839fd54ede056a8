package dev.deltagate.sql;

import static org.assertj.core.api.Assertions.assertThat;

import dev.deltagate.model.catalog.Column;
import dev.deltagate.model.catalog.Table;
import dev.deltagate.model.value.DataException;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import dev.deltagate.model.value.ValueJson;
import dev.deltagate.model.value.ValueText;
import dev.deltagate.plan.Expression;
import dev.deltagate.plan.QueryPlan;
import dev.deltagate.plan.Relation;
import dev.deltagate.testing.TestDatabase;
import java.sql.SQLException;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;

/** A table of awkward values, over which expressions are compared with PostgreSQL row by row. */
final class Samples implements AutoCloseable {
  private static final String RAISES = "!";

  private final SqlOracle oracle;
  private final Table table;
  private final List<Row> rows;

  Samples(TestDatabase database) {
    oracle = new SqlOracle(database, SqlOracle.resource("/sql/samples.sql"));
    table = (Table) database.catalog().find(null, "samples").orElseThrow();
    rows =
        oracle.read(table).stream()
            .sorted(Comparator.comparingLong(row -> row.get(0).asLong()))
            .toList();
  }

  SqlOracle oracle() {
    return oracle;
  }

  /**
   * Asserts the same name and type, and for each sample the same text or an error on both sides. It
   * is enough to say that a value is not supported, as long as that is not all that happens.
   */
  void assertAgrees(String expression) {
    assertThat(compare("SELECT " + expression + " FROM samples", expression))
        .as("values of " + expression)
        .isPositive();
  }

  /** Compares a query that selects the expression, and counts its values other than NULL. */
  int compare(String sql, String expression) {
    QueryPlan plan = oracle.compile(sql);
    List<String> expected =
        oracle.column("SELECT outcomes($expression$" + expression + " $expression$)");
    Relation.Scan scan =
        (Relation.Scan)
            (plan.root() instanceof Relation.Project project ? project.input() : plan.root());
    Expression.Evaluator evaluator =
        plan.root() instanceof Relation.Project project
            ? project.columns().get(0).compile()
            : row -> row.get(0);
    int values = 0;
    for (int i = 0; i < rows.size(); i++) {
      Row sample = rows.get(i);
      Row input =
          Row.of(scan.columns().stream().map(column -> sample.get(column.position())).toList());
      String actual;
      try {
        Value value = evaluator.evaluate(input);
        actual =
            value == Value.NULL
                ? null
                : "=" + ValueText.format(plan.schema().types().get(0), value);
        values += actual == null ? 0 : 1;
      } catch (DataException error) {
        actual =
            error.getMessage().matches("(?s).*(not supported|supported only|exactly).*")
                ? expected.get(i)
                : RAISES;
      }
      if (!Objects.equals(actual, expected.get(i))) {
        assertThat(actual)
            .as(
                "%s for %s",
                expression, ValueJson.toJsonb(rowType(scan), new Value.Composite(input.values())))
            .isEqualTo(expected.get(i));
      }
    }
    return values;
  }

  private static SqlType rowType(Relation.Scan scan) {
    return SqlType.compositeOf(
        "record", scan.columns().stream().map(Column::name).toList(), scan.types());
  }

  @Override
  public void close() throws SQLException {
    oracle.close();
  }
}
