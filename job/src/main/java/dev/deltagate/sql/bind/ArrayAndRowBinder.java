package dev.deltagate.sql.bind;

import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.SqlType.Kind;
import dev.deltagate.sql.algebra.Lists;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.expression.Scalars;
import dev.deltagate.sql.function.ArrayFunctions;
import dev.deltagate.sql.function.InternalFunctions;
import dev.deltagate.sql.function.TypeRules;
import dev.deltagate.sql.syntax.Refusal;
import dev.deltagate.sql.syntax.Term;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Binds the expressions that make arrays and rows, and that take them apart. */
record ArrayAndRowBinder(QueryLevel level) {
  Scalar bind(Term term) {
    if (term instanceof Term.ArrayOf array) {
      return array(array, null);
    } else if (term instanceof Term.RowOf row) {
      return row(row);
    } else if (term instanceof Term.Subscript subscript) {
      return subscript(subscript);
    } else if (term instanceof Term.Slice slice) {
      Scalar base = requireArray(slice.at(), level.bind(slice.base()));
      return Scalars.internal(
          ArrayFunctions.SLICE,
          List.of(
              base,
              bound(slice.lower(), Integer.MIN_VALUE),
              bound(slice.upper(), Integer.MAX_VALUE)),
          base.type());
    }
    Term.FieldOf access = (Term.FieldOf) term;
    Scalar base = level.bind(access.base());
    // In (x).a, the name is looked up as in x.a: among the column aliases, if x has any.
    Namespace.RangeVariable range = level.scope().findWholeRow(access.base());
    List<String> labels =
        range == null || range.rowType().isEmpty()
            ? base.type().labels()
            : NamedColumn.names(range.fields());
    int index = base.type().kind() == Kind.COMPOSITE ? labels.indexOf(access.field()) : -1;
    if (index < 0) {
      throw new Refusal(
          access.at(),
          "type " + base.type().displayName() + " has no field \"" + access.field() + '"');
    }
    return field(base, index);
  }

  static List<NamedColumn> fields(Scalar row) {
    return IntStream.range(0, row.type().fields().size())
        .mapToObj(i -> new NamedColumn(row.type().labels().get(i), field(row, i)))
        .toList();
  }

  static Scalar field(Scalar row, int index) {
    return Scalars.internal(
        InternalFunctions.FIELD,
        List.of(row, Scalars.integer(index, SqlType.INT4)),
        row.type().fields().get(index));
  }

  /** Under a cast, each item is cast on its own, so the items need no common type. */
  Scalar array(Term.ArrayOf array, @Nullable SqlType target) {
    List<Scalar> items = new ArrayList<>();
    for (Term item : array.items()) {
      items.add(
          item instanceof Term.ArrayOf inner
              ? level.context().nested(item.at(), () -> array(inner, target))
              : level.bind(item));
    }
    if (target == null && items.isEmpty()) {
      throw new Refusal(
          array.at(), "cannot determine type of empty array", "cast it, as in ARRAY[]::integer[]");
    }
    boolean nested = items.stream().anyMatch(item -> item.type().element() != null);
    SqlType itemType =
        target == null
            ? Coercion.commonType(array.at(), "ARRAY", items)
            : nested ? target : target.elementType();
    List<Scalar> converted = new ArrayList<>();
    for (Scalar item : items) {

      level.context().encoding().checkConversion(array.at(), item, itemType);
      converted.add(new Conversions(level).convert(array.at(), item, itemType));
    }
    return Scalars.internal(
        ArrayFunctions.CONSTRUCT, converted, nested ? itemType : SqlType.arrayOf(itemType));
  }

  private Scalar row(Term.RowOf row) {
    List<Scalar> fields =
        new ComparisonBinder(level).members(row).stream().map(Coercion::unknownToText).toList();
    List<String> names =
        IntStream.rangeClosed(1, fields.size()).mapToObj(number -> "f" + number).toList();
    return Scalars.internal(
        InternalFunctions.ROW,
        fields,
        SqlType.compositeOf(
            Namespace.ANONYMOUS_ROW, names, fields.stream().map(Scalar::type).toList()));
  }

  private Scalar subscript(Term.Subscript subscript) {
    int at = subscript.at();
    Scalar base = level.bind(subscript.base());
    if (base.type().kind() == Kind.JSONB) {
      List<Scalar> steps =
          level.bind(subscript.indexes()).stream()
              .map(step -> Coercion.convert(at, step, SqlType.TEXT))
              .toList();
      return new CallBinder(level)
          .call(
              at,
              "#>",
              List.of(
                  base, Scalars.internal(ArrayFunctions.CONSTRUCT, steps, TypeRules.TEXT_ARRAY)));
    }
    List<Scalar> indexes = subscript.indexes().stream().map(index -> bound(index, 0)).toList();
    return Scalars.internal(
        ArrayFunctions.SUBSCRIPT,
        Lists.concat(List.of(requireArray(at, base)), indexes),
        base.type().elementType());
  }

  private Scalar bound(@Nullable Term index, int otherwise) {
    return index == null
        ? Scalars.integer(otherwise, SqlType.INT4)
        : Coercion.convert(index.at(), level.bind(index), SqlType.INT4);
  }

  static Scalar requireArray(int at, Scalar scalar) {
    if (scalar.type().element() == null) {
      throw new Refusal(at, "this needs an array, not " + scalar.type().displayName());
    }
    return scalar;
  }
}
