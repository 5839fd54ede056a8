package dev.deltagate.sql.bind;

import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.expression.Scalars;
import dev.deltagate.sql.function.SortKeyFunctions;
import java.util.List;

/**
 * Which strings of a value need a sort key in front, so that the value's plain order is that of its
 * collations. With no parts it leaves an expression as it is.
 */
record SortKeying(List<Part> parts) {
  static final SortKeying NONE = new SortKeying(List.of());

  /** One string, described by the arguments of {@link SortKeyFunctions#ADD}. */
  record Part(String path, String order, String serverVersion) {}

  Scalar add(Scalar value) {
    Scalar keyed = value;
    for (Part part : parts) {
      List<Scalar> arguments =
          List.of(keyed, text(part.path), text(part.order), text(part.serverVersion));
      keyed = Scalars.internal(SortKeyFunctions.ADD, arguments, value.type());
    }
    return keyed;
  }

  List<Scalar> add(List<Scalar> values) {
    return values.stream().map(this::add).toList();
  }

  /** The value itself, given the least or greatest of some that have keys. */
  Scalar remove(Scalar keyed) {
    Scalar value = keyed;
    for (Part part : parts) {
      value =
          Scalars.internal(SortKeyFunctions.REMOVE, List.of(value, text(part.path)), keyed.type());
    }
    return value;
  }

  private static Scalar text(String text) {
    return new Scalar.Literal(Value.of(text), SqlType.TEXT);
  }
}
