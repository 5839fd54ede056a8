package dev.deltagate.sql.expression;

import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.RowBuilder;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import dev.deltagate.plan.Expression;
import dev.deltagate.plan.JvmTable;
import dev.deltagate.plan.SetFunction;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.function.Function;

/**
 * A row for each element of an array. Every set-returning function runs this way: it computes an
 * array, which is then unnested.
 *
 * @param spread whether the elements are row values, each field of which becomes a column
 * @param numbered whether a last column counts the rows from 1, as WITH ORDINALITY does
 */
public record Unnest(RowExpression array, boolean spread, boolean numbered) implements SetFunction {
  @Override
  public List<SqlType> types() {
    SqlType element = array.type().elementType();
    List<SqlType> types = new ArrayList<>(spread ? element.fields() : List.of(element));
    if (numbered) {
      types.add(SqlType.INT8);
    }
    return types;
  }

  @Override
  public Function<Row, List<Row>> compile() {
    Expression.Evaluator evaluator = array.compile();
    RowBuilder builder = new RowBuilder();
    List<Value> nulls = Collections.nCopies(types().size() - (numbered ? 1 : 0), Value.NULL);
    return row -> {
      List<Row> rows = new ArrayList<>();
      if (evaluator.evaluate(row) instanceof Value.Array elements) {
        for (Value element : elements.elements()) {
          if (spread) {
            (element instanceof Value.Composite composite ? composite.fields() : nulls)
                .forEach(builder::add);
          } else {
            builder.add(element);
          }
          rows.add((numbered ? builder.addInt(rows.size() + 1L) : builder).build());
        }
      }
      return rows;
    };
  }

  @Override
  public Set<JvmTable> tables() {
    return array.tables();
  }

  @Override
  public String toString() {
    return array + (spread ? " SPREAD" : "") + (numbered ? " WITH ORDINALITY" : "");
  }
}
