package dev.deltagate.sql.bind;

import static java.util.Objects.requireNonNull;

import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import dev.deltagate.sql.algebra.Lists;
import dev.deltagate.sql.expression.Collation;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.expression.ScalarOperator;
import dev.deltagate.sql.expression.ScalarOperator.SpecialForm;
import dev.deltagate.sql.expression.Scalars;
import dev.deltagate.sql.function.Casts;
import dev.deltagate.sql.function.TypeRules;
import dev.deltagate.sql.syntax.Limits;
import dev.deltagate.sql.syntax.Refusal;
import dev.deltagate.sql.syntax.Term;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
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
    Optional<CatalogCalls.Invocation> other = fromCatalog(at, symbol, left, right);
    if (other.isPresent() && form == SpecialForm.NOT_DISTINCT) {
      Scalar anyNull = Scalars.or(Scalars.isNull(left), Scalars.isNull(right));
      return Scalars.choose(
          anyNull,
          Scalars.and(Scalars.isNull(left), Scalars.isNull(right)),
          new CatalogCalls(level).value(other.get()));
    } else if (other.isPresent()) {
      return new CatalogCalls(level).value(other.get());
    }
    List<Scalar> operands = comparable(at, form, left, right);
    return Scalars.compare(form, operands.get(0), operands.get(1));
  }

  /**
   * The catalog's operator, if the comparison is not ours to compute. Two columns of a type that we
   * pass through are equal by their text, so that they can be a join's key.
   */
  Optional<CatalogCalls.Invocation> fromCatalog(int at, String symbol, Scalar left, Scalar right) {
    SpecialForm form = requireNonNull(SpecialForm.comparison(symbol));
    String written = form == SpecialForm.NOT_DISTINCT ? "=" : symbol;
    List<Scalar> operands = List.of(left, right);
    SqlType type = TypeRules.comparedAs(left.type(), right.type());
    boolean opaque = operands.stream().map(Scalar::type).anyMatch(CallBinder::isOpaque);
    boolean beyondUs =
        opaque
            && (type == null
                || form.isOrdering()
                || type.name().matches("box|circle|path|line|lseg")
                || (!Casts.isReadable(type)
                    && operands.stream().anyMatch(Scalar.Literal.class::isInstance)));
    boolean named =
        operands.stream()
            .noneMatch(operand -> operand.type().name().equals(Namespace.ANONYMOUS_ROW));
    return beyondUs || (named && level.context().userDefinedChecks().mayReplace(written, operands))
        ? new CatalogCalls(level)
            .operator(at, written, operands)
            .filter(call -> beyondUs || !call.found().isBuiltIn())
        : Optional.empty();
  }

  /** The operands in the type in which they are compared, with any sort keys. */
  List<Scalar> comparable(int at, SpecialForm form, Scalar left, Scalar right) {
    if (fromCatalog(at, form.symbol(), left, right)
        .filter(call -> !call.found().isBuiltIn())
        .isPresent()) {
      throw new Refusal(
          at,
          "a user-defined " + form.symbol() + " is not supported here",
          "write out the comparison with CASE");
    }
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
        Stream.of(left, right).map(side -> new Conversions(level).convert(at, side, type)).toList();
    if (form.isOrdering()) {
      return level.context().comparisons().checkOrder(at, operands).add(operands);
    }
    level.context().comparisons().checkEquality(at, operands);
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
        in.operand() instanceof Term.RowOf
                || columnFree.size() < 2
                || fromCatalog(at, "=", operand.get(0), items.get(columnFree.get(0)).get(0))
                    .isPresent()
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
      if (item.get(0) instanceof Scalar.Literal && !converted.needsState()) {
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
    Scalar givenArray = array;
    Scalar givenOperand = operand;
    if (array.type().equals(TypeRules.UNKNOWN)) {
      array =
          new Conversions(level)
              .convert(
                  at,
                  array,
                  SqlType.arrayOf(
                      SpecialForm.comparison(quantified.symbol()) == null
                          ? SqlType.TEXT
                          : Coercion.unknownToText(operand).type()));
    }
    SqlType element = ArrayAndRowBinder.requireArray(at, array).type().elementType();
    operand =
        operand.type().equals(TypeRules.UNKNOWN)
            ? new Conversions(level).convert(at, operand, element)
            : operand;
    if (quantified.symbol().equals(quantified.all() ? "<>" : "=")
        && array instanceof Scalar.Literal literal
        && literal.value() instanceof Value.Array constants
        && !constants.elements().isEmpty()
        && fromCatalog(at, "=", operand, Scalars.nullOf(element)).isEmpty()) {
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
    if (test.needsState() || level.builder().hasSubquery(test)) {
      ServerCalls server = new ServerCalls(level);
      String words =
          ServerSql.operator(quantified.symbol()) + (quantified.all() ? "ALL (" : "ANY (");
      return server.compute(
          server
              .find(at, sql -> sql.value(givenOperand).text(words).value(givenArray).text(")"))
              .orElseThrow());
    }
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
