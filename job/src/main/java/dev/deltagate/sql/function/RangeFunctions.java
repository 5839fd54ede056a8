package dev.deltagate.sql.function;

import static dev.deltagate.model.value.SqlType.BOOL;
import static dev.deltagate.model.value.SqlType.TEXT;
import static dev.deltagate.model.value.SqlType.TIME;
import static dev.deltagate.model.value.SqlType.TIMESTAMP;
import static dev.deltagate.model.value.SqlType.TIMESTAMPTZ;
import static java.util.Objects.requireNonNull;

import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import dev.deltagate.sql.function.Routine.Trait;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Predicate;

/** The constructors, bounds and containment of ranges, and OVERLAPS. */
final class RangeFunctions {
  private RangeFunctions() {}

  static void declare(String name, Overloads out) {
    switch (name) {
      case "int4range", "int8range", "numrange", "daterange", "tsrange", "tstzrange" -> {
        SqlType element = requireNonNull(RangeValue.ELEMENTS.get(name));
        out.of(element, element, TEXT)
            .returns(
                SqlType.named(name),
                in ->
                    RangeValue.of(
                            element, in.get(0), in.get(1), in.count() > 2 ? in.text(2, "") : "[)")
                        .toValue())
            .optional(1)
            .with(Trait.CALLED_ON_NULL, Trait.MAY_RAISE);
      }
      case "lower" ->
          forEach(
              (type, element) -> out.of(type).returns(element, in -> range(in, 0).lower().value()));
      case "upper" ->
          forEach(
              (type, element) -> out.of(type).returns(element, in -> range(in, 0).upper().value()));
      case "isempty" -> property(out, RangeValue::empty);
      case "lower_inf" ->
          property(out, range -> !range.empty() && range.lower().value() == Value.NULL);
      case "upper_inf" ->
          property(out, range -> !range.empty() && range.upper().value() == Value.NULL);
      case "&&" ->
          forEach(
              (type, element) ->
                  out.of(type, type)
                      .returns(BOOL, in -> Value.of(range(in, 0).overlaps(range(in, 1)))));
      case "@>", "<@" -> {
        int whole = name.equals("@>") ? 0 : 1;
        forEach(
            (type, element) -> {
              out.of(type, type)
                  .returns(BOOL, in -> Value.of(range(in, whole).contains(range(in, 1 - whole))));
              out.of(whole == 0 ? type : element, whole == 0 ? element : type)
                  .returns(BOOL, in -> Value.of(range(in, whole).contains(in.get(1 - whole))));
            });
      }
      case "overlaps" -> {
        for (SqlType type : List.of(TIME, TIMESTAMP, TIMESTAMPTZ)) {
          out.of(type, type, type, type)
              .returns(
                  BOOL, in -> overlaps(period(in.get(0), in.get(1)), period(in.get(2), in.get(3))))
              .with(Trait.CALLED_ON_NULL);
        }
      }
      default -> {}
    }
  }

  private static void forEach(BiConsumer<SqlType, SqlType> declaration) {
    RangeValue.ELEMENTS.forEach(
        (name, element) -> declaration.accept(SqlType.named(name), element));
  }

  private static void property(Overloads out, Predicate<RangeValue> property) {
    forEach(
        (type, element) -> out.of(type).returns(BOOL, in -> Value.of(property.test(range(in, 0)))));
  }

  private static RangeValue range(Arguments in, int index) {
    return RangeValue.parse(in.type(index), in.text(index));
  }

  /** The two ends in order, with a NULL one last. */
  private static List<Value> period(Value one, Value other) {
    boolean swap = one == Value.NULL || (other != Value.NULL && one.asLong() > other.asLong());
    return swap ? List.of(other, one) : List.of(one, other);
  }

  /**
   * Periods overlap if one starts within the other; where a missing end could matter, it is NULL.
   */
  private static Value overlaps(List<Value> first, List<Value> second) {
    if (first.get(0) == Value.NULL || second.get(0) == Value.NULL) {
      return Value.NULL;
    } else if (first.get(0).asLong() > second.get(0).asLong()) {
      return overlaps(second, first);
    }
    long start = second.get(0).asLong();
    boolean together = first.get(0).asLong() == start;
    if (!together && first.get(1) != Value.NULL && start < first.get(1).asLong()) {
      return Value.Bool.TRUE;
    }
    return first.get(1) == Value.NULL || second.get(1) == Value.NULL
        ? Value.NULL
        : Value.of(together);
  }
}
