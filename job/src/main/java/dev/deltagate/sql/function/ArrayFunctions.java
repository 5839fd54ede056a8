package dev.deltagate.sql.function;

import static dev.deltagate.model.value.SqlType.BOOL;
import static dev.deltagate.model.value.SqlType.INT4;
import static dev.deltagate.model.value.SqlType.TEXT;
import static dev.deltagate.sql.function.TypeRules.ANY;
import static dev.deltagate.sql.function.TypeRules.ARRAY;
import static dev.deltagate.sql.function.TypeRules.ELEMENT;
import static dev.deltagate.sql.function.TypeRules.TEXT_ARRAY;

import dev.deltagate.model.value.DataException;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import dev.deltagate.model.value.Value.Array;
import dev.deltagate.model.value.ValueOrder;
import dev.deltagate.model.value.ValueText;
import dev.deltagate.sql.function.Routine.Trait;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.StringJoiner;
import java.util.TreeSet;
import java.util.function.BiFunction;
import java.util.function.LongBinaryOperator;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** Constructors, subscripts, operators and functions of arrays. */
public final class ArrayFunctions {
  /** The function for {@code ARRAY[…]}. */
  public static final String CONSTRUCT = "(array)";

  /** The function for {@code array[i]}, with one index for each dimension. */
  public static final String SUBSCRIPT = "(subscript)";

  /** The function for {@code array[i:j]}. */
  public static final String SLICE = "(slice)";

  /** The function that gives an array's different elements, without NULL. */
  public static final String DISTINCT = "(distinct elements)";

  private static final Array EMPTY = Array.of(List.of());

  private ArrayFunctions() {}

  static void declare(String name, Overloads out) {
    switch (name) {
      case CONSTRUCT ->
          out.of(ANY)
              .returns(
                  ANY,
                  in ->
                      in.count() > 0 && in.type(0).element() != null
                          ? stack(in.all())
                          : Array.of(in.all()))
              .with(Trait.VARIADIC, Trait.CALLED_ON_NULL);
      case SUBSCRIPT ->
          out.of(ARRAY, INT4).returns(ELEMENT, ArrayFunctions::subscript).with(Trait.VARIADIC);
      case SLICE -> out.of(ARRAY, INT4, INT4).returns(ARRAY, ArrayFunctions::slice);
      case DISTINCT -> out.of(ARRAY).returns(ARRAY, in -> Array.of(List.copyOf(members(in, 0))));
      case "||" ->
          List.of("array_cat", "array_append", "array_prepend")
              .forEach(function -> declare(function, out));
      case "array_cat" ->
          out.of(ARRAY, ARRAY)
              .returns(
                  ARRAY,
                  in ->
                      in.isNull(0)
                          ? in.get(1)
                          : in.isNull(1) ? in.get(0) : concat(in.array(0), in.array(1)))
              .with(Trait.CALLED_ON_NULL);
      case "array_append" ->
          out.of(ARRAY, ELEMENT)
              .returns(ARRAY, in -> insert(in.get(0), in.get(1), false))
              .with(Trait.CALLED_ON_NULL);
      case "array_prepend" ->
          out.of(ELEMENT, ARRAY)
              .returns(ARRAY, in -> insert(in.get(1), in.get(0), true))
              .with(Trait.CALLED_ON_NULL);
      case "@>" ->
          out.of(ARRAY, ARRAY)
              .returns(
                  BOOL, in -> Value.of(in.array(1).elements().stream().allMatch(memberOf(in, 0))));
      case "<@" ->
          out.of(ARRAY, ARRAY)
              .returns(
                  BOOL, in -> Value.of(in.array(0).elements().stream().allMatch(memberOf(in, 1))));
      case "&&" ->
          out.of(ARRAY, ARRAY)
              .returns(
                  BOOL, in -> Value.of(in.array(0).elements().stream().anyMatch(memberOf(in, 1))));
      case "cardinality" ->
          out.of(ARRAY).returns(INT4, in -> Value.of(in.array(0).elements().size()));
      case "array_ndims" ->
          out.of(ARRAY)
              .returns(
                  INT4,
                  in ->
                      in.array(0).lengths().isEmpty()
                          ? Value.NULL
                          : Value.of(in.array(0).lengths().size()));
      case "array_length" -> dimension(out, (lower, length) -> length);
      case "array_lower" -> dimension(out, (lower, length) -> lower);
      case "array_upper" -> dimension(out, (lower, length) -> lower + length - 1);
      case "array_position" -> searching(out.of(ARRAY, ELEMENT), INT4, ArrayFunctions::position);
      case "array_remove" ->
          searching(
              out.of(ARRAY, ELEMENT),
              ARRAY,
              (array, sought) ->
                  like(flat(array), array.elements().stream().filter(sought.negate()).toList()));
      case "array_replace" ->
          out.of(ARRAY, ELEMENT, ELEMENT)
              .returns(ARRAY, ArrayFunctions::replace)
              .with(Trait.CALLED_ON_NULL);
      case "array_to_string" ->
          out.of(ARRAY, TEXT, TEXT)
              .returns(TEXT, ArrayFunctions::join)
              .optional(1)
              .with(Trait.CALLED_ON_NULL);
      case "string_to_array" ->
          out.of(TEXT, TEXT, TEXT)
              .returns(TEXT_ARRAY, ArrayFunctions::split)
              .optional(1)
              .with(Trait.CALLED_ON_NULL);
      default -> {}
    }
  }

  /** The array with a function applied to each element that is not NULL. */
  static Array map(Array array, UnaryOperator<Value> function) {
    List<Value> elements =
        array.elements().stream()
            .map(item -> item == Value.NULL ? item : function.apply(item))
            .toList();
    return new Array(array.lengths(), array.lowerBounds(), elements);
  }

  /** Arrays of one shape as an array of one more dimension. */
  public static Array stack(List<Value> arrays) {
    Array first = orEmpty(arrays.get(0));
    List<Value> elements = new ArrayList<>();
    for (Value each : arrays) {
      Array array = orEmpty(each);
      if (!array.lengths().equals(first.lengths())
          || !array.lowerBounds().equals(first.lowerBounds())) {
        throw new DataException(
            "multidimensional arrays must have sub-arrays with matching dimensions");
      }
      elements.addAll(array.elements());
    }
    return elements.isEmpty()
        ? EMPTY
        : new Array(
            prepend(arrays.size(), first.lengths()), prepend(1, first.lowerBounds()), elements);
  }

  private static List<Integer> prepend(int first, List<Integer> rest) {
    return Stream.concat(Stream.of(first), rest.stream()).toList();
  }

  private static Value subscript(Arguments in) {
    Array array = in.array(0);
    if (array.lengths().size() != in.count() - 1) {
      return Value.NULL;
    }
    long position = 0;
    for (int i = 0; i < array.lengths().size(); i++) {
      long index = in.integer(i + 1) - array.lowerBounds().get(i);
      if (index < 0 || index >= array.lengths().get(i)) {
        return Value.NULL;
      }
      position = position * array.lengths().get(i) + index;
    }
    return array.elements().get((int) position);
  }

  private static Value slice(Arguments in) {
    Array array = flat(in.array(0));
    long from = Math.max(0, in.integer(1) - lowerBound(array));
    long to = Math.min(array.elements().size(), in.integer(2) - lowerBound(array) + 1);
    return from >= to ? EMPTY : Array.of(array.elements().subList((int) from, (int) to));
  }

  private static Array concat(Array left, Array right) {
    if (left.elements().isEmpty() || right.elements().isEmpty()) {
      return left.elements().isEmpty() ? right : left;
    }
    return like(
        flat(left),
        Stream.concat(left.elements().stream(), flat(right).elements().stream()).toList());
  }

  private static Array insert(Value target, Value element, boolean first) {
    Array array = flat(orEmpty(target));
    List<Value> elements = new ArrayList<>(array.elements());
    elements.add(first ? 0 : elements.size(), element);
    return like(array, elements);
  }

  private static Set<Value> members(Arguments in, int index) {
    Set<Value> members = new TreeSet<>(ValueOrder.of(in.type(index).elementType()));
    in.array(index).elements().stream().filter(item -> item != Value.NULL).forEach(members::add);
    return members;
  }

  private static Predicate<Value> memberOf(Arguments in, int index) {
    Set<Value> members = members(in, index);
    return item -> item != Value.NULL && members.contains(item);
  }

  private static void dimension(Overloads out, LongBinaryOperator ofBoundAndLength) {
    out.of(ARRAY, INT4)
        .returns(
            INT4,
            in -> {
              Array array = in.array(0);
              int index = (int) in.integer(1) - 1;
              return index < 0 || index >= array.lengths().size()
                  ? Value.NULL
                  : Value.of(
                      ofBoundAndLength.applyAsLong(
                          array.lowerBounds().get(index), array.lengths().get(index)));
            });
  }

  /** Declares a function that looks for its second argument. */
  private static void searching(
      Overloads.Declaration declaration,
      SqlType result,
      BiFunction<Array, Predicate<Value>, Value> search) {
    declaration
        .returns(result, in -> in.isNull(0) ? Value.NULL : search.apply(in.array(0), sought(in)))
        .with(Trait.CALLED_ON_NULL);
  }

  /** Tests for the second argument, and finds NULL too. */
  private static Predicate<Value> sought(Arguments in) {
    Comparator<Value> order = ValueOrder.of(in.type(1));
    Value sought = in.get(1);
    return item ->
        (item == Value.NULL || sought == Value.NULL)
            ? item.equals(sought)
            : order.compare(item, sought) == 0;
  }

  private static Value replace(Arguments in) {
    if (!(in.get(0) instanceof Array array)) {
      return Value.NULL;
    }
    Predicate<Value> sought = sought(in);
    return new Array(
        array.lengths(),
        array.lowerBounds(),
        array.elements().stream().map(item -> sought.test(item) ? in.get(2) : item).toList());
  }

  private static Value position(Array array, Predicate<Value> sought) {
    List<Value> elements = flat(array).elements();
    for (int i = 0; i < elements.size(); i++) {
      if (sought.test(elements.get(i))) {
        return Value.of(lowerBound(array) + (long) i);
      }
    }
    return Value.NULL;
  }

  private static Value join(Arguments in) {
    if (in.isNull(0) || in.isNull(1)) {
      return Value.NULL;
    }
    TextFunctions.requireRoom(
        (in.text(1).length() + (long) in.text(2, "").length()) * in.array(0).elements().size());
    StringJoiner out = new StringJoiner(in.text(1));
    for (Value item : in.array(0).elements()) {
      if (item != Value.NULL || !in.isNull(2)) {
        out.add(item == Value.NULL ? in.text(2) : ValueText.format(in.type(0).elementType(), item));
      }
    }
    return Value.of(out.toString());
  }

  static Value split(Arguments in) {
    if (in.isNull(0) || in.text(0).isEmpty()) {
      return in.isNull(0) ? Value.NULL : EMPTY;
    }
    Stream<String> pieces =
        in.isNull(1)
            ? in.text(0).codePoints().mapToObj(Character::toString)
            : TextFunctions.split(in.text(0), in.text(1)).stream();
    return Array.of(
        pieces
            .map(piece -> !in.isNull(2) && piece.equals(in.text(2)) ? Value.NULL : Value.of(piece))
            .toList());
  }

  private static Array orEmpty(Value value) {
    return value instanceof Array array ? array : EMPTY;
  }

  private static Array flat(Array array) {
    if (array.lengths().size() > 1) {
      throw new DataException("this operation is supported only for one-dimensional arrays");
    }
    return array;
  }

  private static int lowerBound(Array array) {
    return array.lowerBounds().isEmpty() ? 1 : array.lowerBounds().get(0);
  }

  /** A one-dimensional array of these elements, with the given array's lower bound. */
  private static Array like(Array array, List<Value> elements) {
    return elements.isEmpty()
        ? EMPTY
        : new Array(List.of(elements.size()), List.of(lowerBound(array)), elements);
  }
}
