package dev.deltagate.sql.aggregate;

import static dev.deltagate.model.value.SqlType.BOOL;
import static dev.deltagate.model.value.SqlType.FLOAT8;
import static dev.deltagate.model.value.SqlType.INT2;
import static dev.deltagate.model.value.SqlType.INT4;
import static dev.deltagate.model.value.SqlType.INTERVAL;
import static dev.deltagate.model.value.SqlType.JSON;
import static dev.deltagate.model.value.SqlType.JSONB;
import static dev.deltagate.model.value.SqlType.TEXT;

import dev.deltagate.model.value.SqlType;
import dev.deltagate.plan.AggregateFunction;
import dev.deltagate.sql.aggregate.CollectingAggregate.Shape;
import dev.deltagate.sql.function.TypeRules;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Finds aggregates by name and argument types. */
public final class Aggregates {
  public static final AggregateFunction COUNT_ROWS = new Count(false);

  /** An aggregate, and the types to which its arguments must be converted. */
  public record Resolved(AggregateFunction function, List<SqlType> arguments) {}

  private static final Set<String> NAMES =
      Set.of(
          """
          count sum avg min max any_value bool_and every bool_or var_samp variance var_pop stddev
          stddev_samp stddev_pop string_agg array_agg json_agg jsonb_agg json_object_agg
          jsonb_object_agg mode percentile_cont percentile_disc"""
              .split("\\s", -1));

  private Aggregates() {}

  public static boolean knows(String name) {
    return NAMES.contains(name);
  }

  /** Whether the aggregate takes WITHIN GROUP, whose sort key then comes before its arguments. */
  public static boolean isOrderedSet(String name) {
    return name.equals("mode") || name.startsWith("percentile_");
  }

  public static Optional<Resolved> resolve(String name, List<SqlType> given) {
    List<SqlType> types =
        given.stream().map(type -> type.equals(TypeRules.UNKNOWN) ? TEXT : type).toList();
    if (types.size() == 2) {
      return Optional.ofNullable(binary(name, types.get(0), types.get(1)));
    }
    AggregateFunction function =
        types.size() == 1
            ? unary(name, types.get(0))
            : types.isEmpty() && name.equals("count") ? COUNT_ROWS : null;
    return Optional.ofNullable(function).map(found -> new Resolved(found, types));
  }

  private static @Nullable AggregateFunction unary(String name, SqlType type) {
    boolean number = TypeRules.isNumber(type);
    return switch (name) {
      case "count" -> new Count(true);
      case "sum", "avg" -> {
        boolean mean = name.equals("avg");
        if (type.equals(INTERVAL)) {
          yield new IntervalSum(mean);
        }
        yield type.equals(INT2) || type.equals(INT4)
            ? new IntegerSum(mean)
            : number
                ? new ExactStatistic(
                    mean ? ExactStatistic.Statistic.AVG : ExactStatistic.Statistic.SUM, type)
                : null;
      }
      case "var_samp", "variance" ->
          number ? new ExactStatistic(ExactStatistic.Statistic.VAR_SAMP, type) : null;
      case "var_pop" -> number ? new ExactStatistic(ExactStatistic.Statistic.VAR_POP, type) : null;
      case "stddev", "stddev_samp" ->
          number ? new ExactStatistic(ExactStatistic.Statistic.STDDEV_SAMP, type) : null;
      case "stddev_pop" ->
          number ? new ExactStatistic(ExactStatistic.Statistic.STDDEV_POP, type) : null;
      case "min", "max" ->
          new AggregateFunction.Extreme(
              type.kind() == SqlType.Kind.TEXT ? TEXT : type, name.equals("max"));
      case "any_value" -> new AggregateFunction.Extreme(type, false);
      case "bool_and", "every", "bool_or" ->
          type.equals(BOOL) ? new BooleanAggregate(!name.equals("bool_or")) : null;
      case "array_agg" ->
          new CollectingAggregate(
              Shape.ARRAY_AGG,
              List.of(type),
              type.element() == null ? SqlType.arrayOf(type) : type);
      case "json_agg" -> new CollectingAggregate(Shape.JSON_AGG, List.of(type), JSON);
      case "jsonb_agg" -> new JsonbAggregate(type);
      case "mode" -> new CollectingAggregate(Shape.MODE, List.of(type), type);
      default -> null;
    };
  }

  private static @Nullable Resolved binary(String name, SqlType first, SqlType second) {
    return switch (name) {
      case "string_agg" ->
          TypeRules.isString(first) && TypeRules.isString(second)
              ? new Resolved(new StringAggregate(), List.of(TEXT, TEXT))
              : null;
      case "json_object_agg", "jsonb_object_agg" ->
          collector(Shape.JSON_OBJECT_AGG, first, second, name.startsWith("jsonb") ? JSONB : JSON);
      case "percentile_disc" ->
          TypeRules.isNumber(second)
              ? collector(Shape.PERCENTILE_DISC, first, FLOAT8, first)
              : null;
      case "percentile_cont" -> {
        SqlType type = TypeRules.isNumber(first) ? FLOAT8 : INTERVAL;
        yield TypeRules.convertsImplicitly(first, type) && TypeRules.isNumber(second)
            ? collector(Shape.PERCENTILE_CONT, type, FLOAT8, type)
            : null;
      }
      default -> null;
    };
  }

  private static Resolved collector(Shape shape, SqlType first, SqlType second, SqlType result) {
    return new Resolved(
        new CollectingAggregate(shape, List.of(first, second), result), List.of(first, second));
  }

  /** Whether the result for no rows is 0 rather than NULL. */
  public static boolean isCount(AggregateFunction function) {
    return function instanceof Count;
  }

  /** Whether PostgreSQL's own result depends on the order in which it happens to read the rows. */
  public static boolean dependsOnRowOrder(AggregateFunction function) {
    return function instanceof ExactStatistic statistic && TypeRules.isFloat(statistic.input());
  }
}
