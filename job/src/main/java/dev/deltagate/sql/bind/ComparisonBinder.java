package dev.deltagate.sql.bind;

import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import dev.deltagate.sql.algebra.Lists;
import dev.deltagate.sql.expression.Collation;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.expression.ScalarOperator;
import dev.deltagate.sql.expression.ScalarOperator.SpecialForm;
import dev.deltagate.sql.expression.Scalars;
import dev.deltagate.sql.function.TypeRules;
import dev.deltagate.sql.syntax.Limits;
import dev.deltagate.sql.syntax.Refusal;
import dev.deltagate.sql.syntax.Term;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;

/** Binds comparisons of values and rows, IN, ANY and ALL. */
record ComparisonBinder(QueryLevel level) {
  /** The members of a row constructor, or else the one value. */
  List<Scalar> members(Term term) {
    return term instanceof Term.RowOf row
        ? level.bindExpandingStars(row.items())
        : List.of(level.bind(term));
  }

  /**
   * A comparison of values or rows. Beside a bare NULL a row is one value, and is itself not NULL.
   */
  Scalar compare(int at, String symbol, Term left, Term right) {
    return isNull(left) || isNull(right)
        ? binary(at, symbol, level.bind(left), level.bind(right))
        : ofRows(at, symbol, members(left), members(right));
  }

  private static boolean isNull(Term term) {
    return term instanceof Term.Constant constant && constant.kind() == Term.Constant.Kind.NULL;
  }

  /** Any operator that gives a boolean. */
  Scalar binary(int at, String symbol, Scalar left, Scalar right) {
    SpecialForm form = SpecialForm.comparison(symbol);
    if (form == null) {
      return Coercion.require(
          at, new CallBinder(level).call(at, symbol, List.of(left, right)), SqlType.BOOL);
    }
    List<Scalar> operands = comparable(at, form, left, right);
    return Scalars.compare(form, operands.get(0), operands.get(1));
  }

  /** The operands in the type in which they are compared. */
  List<Scalar> comparable(int at, SpecialForm form, Scalar left, Scalar right) {
    level
        .context()
        .userDefinedChecks()
        .checkCall(
            at, form == SpecialForm.NOT_DISTINCT ? "=" : form.symbol(), List.of(left, right));
    SqlType type = TypeRules.comparedAs(left.type(), right.type());
    if (type == null) {
      throw new Refusal(
          at,
          "operator does not exist: "
              + left.type().displayName()
              + " "
              + form.symbol()
              + " "
              + right.type().displayName(),
          "add a cast");
    }
    level.context().encoding().checkConversion(at, left, type);
    level.context().encoding().checkConversion(at, right, type);
    List<Scalar> operands =
        List.of(Coercion.convert(at, left, type), Coercion.convert(at, right, type));
    if (form.isOrdering()) {
      level.context().comparisons().checkOrder(at, operands);
    } else {
      level.context().comparisons().checkEquality(at, operands);
    }
    return operands;
  }

  /** Rows are equal member by member, and ordered by the first members that differ. */
  Scalar ofRows(int at, String symbol, List<Scalar> left, List<Scalar> right) {
    SpecialForm form = SpecialForm.comparison(symbol);
    if (left.size() != right.size() || left.isEmpty() || (form == null && left.size() > 1)) {
      throw new Refusal(
          at, "these rows cannot be compared", "give both sides the same number of members");
    }
    int last = left.size() - 1;
    if (last > Limits.DEPTH / 4 && form != null && form.isOrdering()) {
      throw Limits.tooDeep(at);
    }
    Scalar result = binary(at, symbol, left.get(last), right.get(last));
    for (int i = last - 1; i >= 0 && form != null; i--) {
      if (form.isOrdering()) {
        Scalar first = level.context().countCopies(at, left.get(i), 1);
        Scalar second = level.context().countCopies(at, right.get(i), 1);
        result =
            Scalars.or(
                binary(at, symbol.substring(0, 1), first, second),
                Scalars.and(binary(at, "=", first, second), result));
      } else {
        Scalar pair = binary(at, symbol, left.get(i), right.get(i));
        result =
            form == SpecialForm.NOT_EQUAL ? Scalars.or(pair, result) : Scalars.and(pair, result);
      }
    }
    return result;
  }

  /**
   * IN with a list. If several items use no column of this query level, PostgreSQL first converts
   * them to one type with the operand; it compares any other item on its own. That shows in the
   * answer: for a real 0.1, {@code r IN (0.1, 7)} is true, while {@code r = 0.1} is false.
   */
  Scalar in(Term.In in) {
    int at = in.at();
    List<Scalar> operand = members(in.operand());
    List<List<Scalar>> items = new ArrayList<>();
    List<Integer> columnFree = new ArrayList<>();
    for (Term item : in.items()) {
      int references = level.scope().localReferences();
      List<Scalar> members = members(item);
      if (!(item instanceof Term.RowOf) && level.scope().localReferences() == references) {
        columnFree.add(items.size());
      }
      items.add(members);
    }
    SqlType common =
        in.operand() instanceof Term.RowOf || columnFree.size() < 2
            ? null
            : TypeRules.common(
                Stream.concat(
                        operand.stream(), columnFree.stream().map(index -> items.get(index).get(0)))
                    .map(Scalar::type)
                    .toList());
    List<Scalar> constants = new ArrayList<>();
    List<List<Scalar>> others = new ArrayList<>();
    for (int i = 0; i < items.size(); i++) {
      List<Scalar> item = items.get(i);
      if (common == null || Collections.binarySearch(columnFree, i) < 0) {
        others.add(item);
        continue;
      }
      level.context().encoding().checkConversion(at, item.get(0), common);
      Scalar converted = Coercion.convert(at, item.get(0), common);
      if (item.get(0) instanceof Scalar.Literal) {
        constants.add(converted);
      } else {
        others.add(List.of(converted));
      }
    }
    List<Scalar> tests = new ArrayList<>();
    if (!constants.isEmpty()) {
      tests.add(among(at, operand.get(0), constants));
    }
    operand.forEach(member -> level.context().countCopies(at, member, others.size()));
    others.forEach(item -> tests.add(ofRows(at, "=", operand, item)));
    return Scalars.or(tests);
  }

  /** Equality with any of some constants of one type. */
  private Scalar among(int at, Scalar operand, List<Scalar> constants) {
    Scalar sought = comparable(at, SpecialForm.EQUAL, operand, constants.get(0)).get(0);
    List<Scalar> items =
        constants.stream().map(item -> Coercion.convert(at, item, sought.type())).toList();
    if (!items.stream().allMatch(Scalar.Literal.class::isInstance)) {
      throw new Refusal(
          at, "an item of this list is out of range for type " + sought.type().displayName());
    }
    return Scalars.of(
        SpecialForm.IN,
        Lists.concat(List.of(Scalars.stripRelabelling(sought)), items),
        SqlType.BOOL);
  }

  Scalar quantified(Term.Quantified quantified) {
    int at = quantified.at();
    if (quantified.set() instanceof Term.Subquery subquery
        && subquery.use() == Term.Subquery.Use.SET) {
      return new SubqueryBinder(level).quantified(quantified, subquery);
    }
    Scalar array = level.bind(quantified.set());
    Scalar operand = level.bind(quantified.operand());
    if (array.type().equals(TypeRules.UNKNOWN)) {
      array =
          Coercion.convert(
              at,
              array,
              SqlType.arrayOf(
                  SpecialForm.comparison(quantified.symbol()) == null
                      ? SqlType.TEXT
                      : Coercion.unknownToText(operand).type()));
    }
    SqlType element = ArrayAndRowBinder.requireArray(at, array).type().elementType();
    operand =
        operand.type().equals(TypeRules.UNKNOWN) ? Coercion.convert(at, operand, element) : operand;
    if (quantified.symbol().equals(quantified.all() ? "<>" : "=")
        && array instanceof Scalar.Literal literal
        && literal.value() instanceof Value.Array constants
        && !constants.elements().isEmpty()) {
      Scalar found =
          among(
              at,
              operand,
              constants.elements().stream()
                  .<Scalar>map(item -> new Scalar.Literal(item, element))
                  .toList());
      return quantified.all() ? Scalars.not(found) : found;
    }
    Scalar test =
        binary(
            at,
            quantified.symbol(),
            new Scalar.Variable(0, operand.type(), Collation.of(operand)),
            new Scalar.Variable(1, element, Collation.of(array)));
    Scalar anonymous =
        test.replace(
            part ->
                part instanceof Scalar.Variable variable
                    ? new Scalar.Variable(variable.id(), variable.type(), null)
                    : null);
    return Scalars.of(
        new ScalarOperator.Quantifier(anonymous, quantified.all()),
        List.of(operand, array),
        SqlType.BOOL);
  }
}
