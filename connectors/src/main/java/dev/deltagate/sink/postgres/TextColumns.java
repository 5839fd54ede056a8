package dev.deltagate.sink.postgres;

import dev.deltagate.client.postgres.Sql;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Rows gathered as one array of text for each column, so that one statement takes them all. */
final class TextColumns {
  private final List<List<@Nullable String>> columns = new ArrayList<>();
  private int rows;

  TextColumns(int width) {
    for (int i = 0; i < width; i++) {
      columns.add(new ArrayList<>());
    }
  }

  /**
   * A FROM item over the arrays: {@code given}, with the columns {@code c0, c1, ...} and {@code
   * place}.
   */
  String from() {
    return "ROWS FROM ("
        + String.join(", ", Collections.nCopies(columns.size(), "unnest(?::text[])"))
        + ") WITH ORDINALITY AS given ("
        + IntStream.range(0, columns.size())
            .mapToObj(i -> "c" + i + ", ")
            .collect(Collectors.joining())
        + "place)";
  }

  void add(IntFunction<@Nullable String> row) {
    for (int i = 0; i < columns.size(); i++) {
      columns.get(i).add(row.apply(i));
    }
    rows++;
  }

  int size() {
    return rows;
  }

  /**
   * Runs a statement that has {@link #from} in it, forgets the rows, and says how many it changed.
   */
  long run(Connection connection, String sql) throws SQLException {
    if (rows == 0) {
      return 0;
    }
    try (PreparedStatement statement = Sql.prepare(connection, sql)) {
      for (int i = 0; i < columns.size(); i++) {
        statement.setObject(i + 1, columns.get(i).toArray(new String[0]));
        columns.get(i).clear();
      }
      rows = 0;
      return statement.executeLargeUpdate();
    }
  }
}
