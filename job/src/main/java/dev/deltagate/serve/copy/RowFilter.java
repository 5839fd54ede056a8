package dev.deltagate.serve.copy;

import static java.util.Objects.requireNonNull;

import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.delta.Event;
import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.model.value.DataException;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import dev.deltagate.model.value.ValueKeys;
import dev.deltagate.model.value.ValueText;
import dev.deltagate.serve.spec.ServedQuery;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import org.apache.commons.lang3.StringUtils;

/** Columns that must equal given values, as SQL compares them. */
public final class RowFilter {
  private static final String UPPER_CASE = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
  private static final String LOWER_CASE = "abcdefghijklmnopqrstuvwxyz";

  private final List<Equals> conditions;
  private final List<String> indexed;
  private final ResultSchema schema;
  private final boolean asciiCase;
  private final SortedMap<Integer, Value> values = new TreeMap<>();
  private final List<Wanted> wanted = new ArrayList<>();

  /** A column's name, and a value as PostgreSQL reads it. */
  public record Equals(String column, String text) {}

  private record Wanted(int column, ByteBuffer key) {}

  /**
   * Fits the conditions to a query's columns.
   *
   * @throws DataException if a column is missing or cannot be filtered, or a value is not of its
   *     type
   */
  public RowFilter(List<Equals> conditions, ServedQuery query) {
    this(
        conditions,
        conditions.stream().map(Equals::column).toList(),
        query.schema(),
        query.asciiCase());
  }

  private RowFilter(
      List<Equals> conditions, List<String> indexed, ResultSchema schema, boolean asciiCase) {
    this.asciiCase = asciiCase;
    this.indexed = indexed;
    this.conditions = conditions;
    this.schema = schema;
    for (Equals condition : conditions) {
      int column = schema.names().indexOf(condition.column);
      if (column < 0) {
        throw new DataException("the query has no column \"" + condition.column + "\"");
      }
      SqlType type = schema.types().get(column);
      if (!RowKeys.isScalar(type)) {
        throw new DataException(
            "column \""
                + condition.column
                + "\" is of type "
                + type.displayName()
                + ", which cannot be filtered");
      }
      Value value = ValueText.parse(type, condition.text);
      values.put(column, value);
      wanted.add(new Wanted(column, key(column, value)));
    }
  }

  /** The same conditions on other columns. It throws as the constructor does. */
  public RowFilter on(ResultSchema other) {
    return other.equals(schema) ? this : new RowFilter(conditions, indexed, other, asciiCase);
  }

  /** The same filter, which looks only some of its conditions up in an index, unless none. */
  public RowFilter indexedBy(List<Equals> some) {
    return some.isEmpty()
        ? this
        : new RowFilter(conditions, some.stream().map(Equals::column).toList(), schema, asciiCase);
  }

  public boolean isEmpty() {
    return conditions.isEmpty();
  }

  /** Whether it wants two values of one column. */
  public boolean isContradictory() {
    return wanted.stream().distinct().count() > values.size();
  }

  public List<Equals> conditions() {
    return conditions;
  }

  /**
   * Whether the same filter on other columns takes the same values for equal. If not, a row can
   * enter or leave it though its JSON stays the same, and then no event says so.
   */
  boolean comparesLike(RowFilter other) {
    return conditions.stream()
        .map(Equals::column)
        .allMatch(column -> type(column).isLike(other.type(column)));
  }

  private SqlType type(String column) {
    return schema.types().get(schema.names().indexOf(column));
  }

  /** Those that its index should have. */
  List<Integer> columns() {
    return indexed.stream().map(schema.names()::indexOf).distinct().sorted().toList();
  }

  /** The value to look up in an index of some of its columns. */
  byte[] valueIn(FilterIndex index) {
    return index.valueOf(schema, column -> requireNonNull(values.get(column)));
  }

  boolean matches(Row row) {
    for (Wanted each : wanted) {
      if (!each.key.equals(key(each.column, row.get(each.column)))) {
        return false;
      }
    }
    return true;
  }

  private ByteBuffer key(int column, Value value) {
    SqlType type = schema.types().get(column);
    if (asciiCase && type.kind() == SqlType.Kind.CITEXT && value != Value.NULL) {
      // An index folds the case of all letters, and so only finds more rows than match.
      return keyAs(
          SqlType.TEXT,
          Value.of(StringUtils.replaceChars(value.asString(), UPPER_CASE, LOWER_CASE)));
    }
    return keyAs(type, value);
  }

  private static ByteBuffer keyAs(SqlType type, Value value) {
    ByteWriter out = new ByteWriter(16);
    ValueKeys.writeOrdered(type, value, false, false, out);
    return ByteBuffer.wrap(out.buffer(), 0, out.size());
  }

  /**
   * The event as a holder of only the matching rows must see it. {@code old} is this filter on the
   * columns of exits and previous values.
   */
  Optional<Event> narrow(Event event, RowFilter old) {
    Row before = event.type() == Event.Type.EXIT ? event.value() : event.previous();
    boolean had = before != null && old.matches(before);
    boolean has = event.type() != Event.Type.EXIT && matches(event.value());
    if (had && has) {
      return Optional.of(event);
    }
    return has
        ? Optional.of(Event.enter(event.value()))
        : had ? Optional.of(Event.exit(requireNonNull(before))) : Optional.empty();
  }
}
