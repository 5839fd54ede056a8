package dev.deltagate.sql.bind;

import dev.deltagate.model.catalog.FunctionDefinition;
import dev.deltagate.model.catalog.FunctionDefinition.Parameter;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.sql.algebra.Lists;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.expression.Scalars;
import dev.deltagate.sql.function.TypeRules;
import dev.deltagate.sql.syntax.PlpgsqlStatement;
import dev.deltagate.sql.syntax.Refusal;
import dev.deltagate.sql.syntax.SelectStatement;
import dev.deltagate.sql.syntax.Term;
import dev.deltagate.sql.syntax.TypeName;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;

/**
 * Turns a PL/pgSQL body into one expression. A variable stands for the expression that was last
 * assigned to it, and IF becomes a CASE whose two branches each go on to the end of the body.
 */
record PlpgsqlInliner(QueryLevel level, CatalogCalls.Invocation call, FunctionInliner sql) {
  /** PL/pgSQL's own variable, which says whether the last SELECT INTO had a row. */
  private static final String FOUND = "found";

  /** A parameter or variable. {@code conversion} makes a new value fit its declaration. */
  private record Slot(String name, Scalar value, UnaryOperator<Scalar> conversion) {}

  /** The query of a set-returning function, which must be all of its body. */
  static SelectStatement onlyQuery(int at, List<PlpgsqlStatement> body) {
    if (body.size() == 1 && body.get(0) instanceof PlpgsqlStatement.ReturnQuery only) {
      return only.query();
    }
    throw new Refusal(at, "a set from anything but one RETURN QUERY is not supported");
  }

  Scalar value(List<PlpgsqlStatement> body) {
    FunctionDefinition function = call.function();
    if (!function.columns().isEmpty() || !function.result().name().isEmpty()) {
      throw unsupported("a row or an OUT parameter as the result");
    }
    List<Slot> slots = new ArrayList<>();
    for (Parameter parameter : function.parameters()) {
      Scalar argument = sql.arguments().get(slots.size());
      slots.add(new Slot(parameter.name(), argument, as(argument.type(), parameter.domain())));
    }
    slots.add(new Slot(FOUND, Scalars.FALSE, as(SqlType.BOOL, "")));
    return sql.ifCalled(run(body, slots));
  }

  private Scalar run(List<PlpgsqlStatement> statements, List<Slot> before) {
    List<Slot> slots = new ArrayList<>(before);
    for (int i = 0; i < statements.size(); i++) {
      PlpgsqlStatement statement = statements.get(i);
      if (statement instanceof PlpgsqlStatement.Declare declared) {
        slots.add(declare(declared, slots));
      } else if (statement instanceof PlpgsqlStatement.Assign assign) {
        set(slots, assign.variable(), sql.expression(assign.value(), scope(slots)));
      } else if (statement instanceof PlpgsqlStatement.SelectInto into) {
        Scope scope = scope(slots);
        Term exists = new Term.Subquery(at(), Term.Subquery.Use.EXISTS, into.query());
        set(slots, into.variable(), sql.firstValue(into.query(), scope));
        set(slots, FOUND, level.within(scope, level.builder()).bind(exists));
      } else if (statement instanceof PlpgsqlStatement.Return result) {
        return as(call.found().type(), call.function().result().domain())
            .apply(sql.expression(result.value(), scope(slots)));
      } else if (statement instanceof PlpgsqlStatement.If choice) {
        List<PlpgsqlStatement> rest = statements.subList(i + 1, statements.size());
        Scalar condition = sql.expression(choice.condition(), scope(slots));
        return level
            .context()
            .nested(
                at(),
                () ->
                    Scalars.choose(
                        Coercion.require(at(), condition, SqlType.BOOL),
                        run(Lists.concat(choice.then(), rest), slots),
                        run(Lists.concat(choice.otherwise(), rest), slots)));
      } else {
        throw unsupported("RETURN QUERY among other statements");
      }
    }
    throw unsupported("a path that ends without RETURN");
  }

  /**
   * An assignment is made by a cast, which would cut text to a declared length where PostgreSQL
   * raises an error. So only a numeric may have a size.
   */
  private Slot declare(PlpgsqlStatement.Declare declared, List<Slot> slots) {
    TypeName name = declared.type();
    SourceCatalogs sources = level.context().sources();
    if (name.name().equals(Namespace.ANONYMOUS_ROW)) {
      throw unsupported("a variable that is a row");
    }
    SqlType type = Coercion.type(at(), name, sources);
    if (slots.stream().anyMatch(slot -> slot.name().equals(declared.variable()))) {
      throw unsupported("a variable that hides another");
    } else if (type.kind() == SqlType.Kind.COMPOSITE
        || Coercion.isDomain(name, sources)
        || (!name.modifiers().isEmpty() && !type.equals(SqlType.NUMERIC))) {
      throw unsupported("a variable that is a row, or has a domain or a length");
    }
    UnaryOperator<Scalar> conversion =
        value -> collated(new Conversions(level).cast(at(), assignable(value, type), name, type));
    return new Slot(declared.variable(), collated(Scalars.nullOf(type)), conversion);
  }

  private void set(List<Slot> slots, String variable, Scalar value) {
    for (int i = 0; i < slots.size(); i++) {
      Slot slot = slots.get(i);
      if (slot.name().equals(variable)) {
        slots.set(i, new Slot(variable, slot.conversion().apply(value), slot.conversion()));
        return;
      }
    }
    throw unsupported("an assignment to " + variable);
  }

  private UnaryOperator<Scalar> as(SqlType type, String domain) {
    Parameter target = new Parameter("", type, -1, domain, "");
    return value -> collated(new Conversions(level).assign(at(), assignable(value, type), target));
  }

  /**
   * PL/pgSQL converts through text where there is no assignment cast, so 2 is no boolean to it, and
   * the jsonb {@code "1"} no integer. These are the conversions in which it agrees with CAST.
   */
  private Scalar assignable(Scalar value, SqlType type) {
    SqlType from = value.type();
    boolean likeCast =
        from.equals(TypeRules.UNKNOWN)
            || (TypeRules.isNumber(from) && TypeRules.isNumber(type))
            || (TypeRules.isDateOrTimestamp(from) && TypeRules.isDateOrTimestamp(type))
            || TypeRules.isString(from)
            || TypeRules.isString(type);
    if (from.equals(type)
        || (likeCast && !level.context().userDefinedChecks().hasCast(from, type))) {
      return value;
    }
    throw unsupported("an assignment of " + from.displayName() + " to " + type.displayName());
  }

  private Scalar collated(Scalar value) {
    return new ResultCollations(level).ofVariable(call, value);
  }

  private Scope scope(List<Slot> slots) {
    int count = call.function().parameters().size();
    return sql.scope(
        slots.stream().limit(count).map(Slot::value).toList(),
        slots.stream()
            .skip(count)
            .map(slot -> new NamedColumn(slot.name(), slot.value()))
            .toList());
  }

  private Refusal unsupported(String what) {
    return new Refusal(at(), what + " is not supported in PL/pgSQL");
  }

  private int at() {
    return call.found().at();
  }
}
