package dev.deltagate.sql.bind;

import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.SqlType.Kind;
import dev.deltagate.model.value.Value;
import dev.deltagate.sql.algebra.Lists;
import dev.deltagate.sql.expression.Collation;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.expression.ScalarOperator;
import dev.deltagate.sql.expression.ScalarOperator.SpecialForm;
import dev.deltagate.sql.expression.Scalars;
import dev.deltagate.sql.function.TypeRules;
import dev.deltagate.sql.syntax.Refusal;
import dev.deltagate.sql.syntax.Term;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/** Binds expressions. */
record TermBinder(QueryLevel level) {
  Scalar bind(Term term) {
    if (term instanceof Term.Constant constant) {
      return constant(constant);
    } else if (term instanceof Term.Name name) {
      return level.context().countCopies(term.at(), name(name), 1);
    } else if (term instanceof Term.Star star) {
      return level.scope().range(star.at(), star.qualifier()).wholeRow(star.at());
    } else if (term instanceof Term.Operation operation) {
      return operation(operation);
    } else if (term instanceof Term.Call call) {
      return new CallBinder(level).bind(call);
    } else if (term instanceof Term.Cast cast) {
      return cast(cast);
    } else if (term instanceof Term.Case choice) {
      return choice(choice);
    } else if (term instanceof Term.In in) {
      return new ComparisonBinder(level).in(in);
    } else if (term instanceof Term.Quantified quantified) {
      return new ComparisonBinder(level).quantified(quantified);
    } else if (term instanceof Term.Subquery subquery) {
      return new SubqueryBinder(level).bind(subquery);
    } else if (term instanceof Term.Collate collate) {
      return collate(collate);
    }
    return new ArrayAndRowBinder(level).bind(term);
  }

  /** If t has no column f, then {@code t.f} is the call {@code f(t)}. */
  private Scalar name(Term.Name name) {
    try {
      return level.scope().column(name);
    } catch (Refusal missing) {
      if (name.parts().size() != 2
          || !level.scope().lacksField(name)
          || !level.context().sources().hasFunction(name.parts().get(1))) {
        throw missing;
      }
      Term row = new Term.Star(name.at(), name.parts().subList(0, 1));
      return level.bind(
          new Term.Call(
              name.at(), "", name.parts().get(1), List.of(row), List.of(), Term.Clauses.NONE));
    }
  }

  private static Scalar constant(Term.Constant constant) {
    Scalar text = new Scalar.Literal(Value.of(constant.text()), TypeRules.UNKNOWN);
    return switch (constant.kind()) {
      case STRING -> text;
      case NULL -> Scalars.nullOf(TypeRules.UNKNOWN);
      case BOOLEAN -> Coercion.convert(constant.at(), text, SqlType.BOOL);
      case NUMBER -> {
        int bits =
            constant.text().matches("-?0*\\d{1,19}")
                ? new BigInteger(constant.text()).bitLength()
                : Long.SIZE;
        yield Coercion.convert(
            constant.at(),
            text,
            bits < Integer.SIZE ? SqlType.INT4 : bits < Long.SIZE ? SqlType.INT8 : SqlType.NUMERIC);
      }
    };
  }

  private Scalar operation(Term.Operation operation) {
    List<Term> operands = operation.operands();
    Term first = operands.get(0);
    return switch (operation.symbol()) {
      case "and" -> Scalars.and(operands.stream().map(level::condition).toList());
      case "or" -> Scalars.or(operands.stream().map(level::condition).toList());
      case "not" -> Scalars.not(level.condition(first));
      case "is true" -> Scalars.isTrue(level.condition(first));
      case "is false" -> Scalars.isTrue(Scalars.not(level.condition(first)));
      case "is null", "is not null" ->
          nullTest(
              operation.at(),
              Coercion.unknownToText(level.bind(first)),
              operation.symbol().equals("is null"));
      default ->
          SpecialForm.comparison(operation.symbol()) != null && operands.size() == 2
              ? new ComparisonBinder(level)
                  .compare(operation.at(), operation.symbol(), first, operands.get(1))
              : new CallBinder(level)
                  .call(operation.at(), operation.symbol(), level.bind(operands));
    };
  }

  /**
   * IS [NOT] NULL. A row IS NULL if all its fields are and IS NOT NULL if none is, so it can be
   * neither.
   */
  private Scalar nullTest(int at, Scalar operand, boolean wantsNull) {
    List<Scalar> tested = List.of(operand);
    if (operand.type().kind() == Kind.COMPOSITE) {
      int count = operand.type().fields().size();
      if (count == 0 && !wantsNull) {
        return Scalars.not(Scalars.isNull(operand));
      }
      level.context().countCopies(at, operand, count);
      tested =
          IntStream.range(0, count)
              .mapToObj(index -> ArrayAndRowBinder.field(operand, index))
              .toList();
    }
    return Scalars.and(
        tested.stream()
            .map(Scalars::isNull)
            .map(test -> wantsNull ? test : Scalars.not(test))
            .toList());
  }

  private Scalar cast(Term.Cast cast) {
    SqlType type = Coercion.type(cast.at(), cast.type(), level.context().sources());
    Scalar tableOid = level.scope().findTableOid(cast.operand());
    if (tableOid != null && type.name().equals("regclass")) {
      return level.context().inheritedTables().regclass(tableOid, type);
    }
    Scalar operand =
        cast.operand() instanceof Term.ArrayOf array && type.element() != null
            ? new ArrayAndRowBinder(level).array(array, type)
            : level.bind(cast.operand());
    Scalar result = new Conversions(level).cast(cast.at(), operand, cast.type(), type);
    return new ResultCollations(level).ofCast(operand, cast.type(), result);
  }

  private Scalar choice(Term.Case choice) {
    List<Scalar> conditions = new ArrayList<>();
    Scalar subject =
        choice.subject() == null
            ? null
            : level
                .context()
                .countCopies(
                    choice.at(),
                    Coercion.unknownToText(level.bind(choice.subject())),
                    choice.conditions().size());
    for (Term condition : choice.conditions()) {
      conditions.add(
          subject == null
              ? level.condition(condition)
              : new ComparisonBinder(level)
                  .binary(condition.at(), "=", subject, level.bind(condition)));
    }
    // PostgreSQL considers ELSE first when it chooses the result's type.
    List<Scalar> results =
        new Conversions(level)
            .unify(
                choice.at(),
                "CASE",
                level.bind(Lists.concat(List.of(choice.otherwise()), choice.results())));
    List<Scalar> operands = new ArrayList<>();
    for (int i = 0; i < conditions.size(); i++) {
      operands.addAll(List.of(conditions.get(i), results.get(i + 1)));
    }
    operands.add(results.get(0));
    return Scalars.of(SpecialForm.CASE, operands, results.get(0).type());
  }

  private Scalar collate(Term.Collate collate) {
    Scalar operand = Coercion.unknownToText(level.bind(collate.operand()));
    SourceCatalogs sources = level.context().sources();
    Collation collation =
        sources
            .collations()
            .named(
                collate.schema(),
                collate.collation(),
                level.context().comparisons().collation(List.of(operand)).subject(),
                sources.searchOrder(level.scope().source()));
    return new Scalar.Operation(
        new ScalarOperator.Collate(collation), List.of(operand), operand.type());
  }
}
