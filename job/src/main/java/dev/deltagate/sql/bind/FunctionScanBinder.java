package dev.deltagate.sql.bind;

import dev.deltagate.model.value.SqlType;
import dev.deltagate.sql.algebra.LogicalNode;
import dev.deltagate.sql.algebra.Variables;
import dev.deltagate.sql.bind.FromBinder.Entry;
import dev.deltagate.sql.expression.Collation;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.expression.Scalar.Variable;
import dev.deltagate.sql.expression.Scalars;
import dev.deltagate.sql.function.ArrayFunctions;
import dev.deltagate.sql.function.JsonRecords;
import dev.deltagate.sql.syntax.From;
import dev.deltagate.sql.syntax.Refusal;
import dev.deltagate.sql.syntax.Term;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/** Binds a function in FROM. An ordinary function is treated as returning a set of one row. */
record FunctionScanBinder(QueryLevel level, From.FunctionCall invoked) {
  Entry bind() {
    Term.Call call = invoked.call();
    MutableFunctions.refuse(call);
    Variables variables = level.context().variables();
    Scalar array =
        level.builder().resolve(invoked.declared().isEmpty() ? rows(call) : records(call));
    SqlType element = array.type().elementType();
    boolean spread = element.kind() == SqlType.Kind.COMPOSITE;
    List<Variable> columns =
        spread
            ? IntStream.range(0, element.fields().size())
                .mapToObj(i -> variables.of(element.fields().get(i), Collation.ofField(array, i)))
                .toList()
            : List.of(variables.of(element, Collation.of(array)));
    List<String> names =
        spread
            ? element.labels()
            : List.of(call.name().contains("_array_elements") ? "value" : call.name());
    List<NamedColumn> fields = new ArrayList<>();
    columns.forEach(column -> fields.add(new NamedColumn(names.get(fields.size()), column)));
    Variable ordinality = variables.of(SqlType.INT8);
    if (invoked.ordinality()) {
      fields.add(new NamedColumn("ordinality", ordinality));
    }
    return new Entry(
        new LogicalNode.Expand(level.builder().node(), array, spread, columns, ordinality),
        Namespace.of(
            call.name(),
            null,
            fields,
            invoked.ordinality() ? Namespace.ANONYMOUS_ROW : spread ? element.name() : ""),
        List.of(SortExpression.ascending(ordinality)));
  }

  private Scalar rows(Term.Call call) {
    CallBinder calls = new CallBinder(level);
    Scalar value = calls.resolve(call.at(), call.name(), calls.arguments(call));
    if (CallBinder.returnsSet(value)) {
      return value;
    } else if (value.type().element() != null) {
      throw new Refusal(
          call.at(),
          "a function in FROM that gives one array is not supported",
          "write LATERAL (SELECT …)");
    }
    return Scalars.internal(
        ArrayFunctions.CONSTRUCT, List.of(value), SqlType.arrayOf(value.type()));
  }

  private Scalar records(Term.Call call) {
    int at = call.at();
    if (!call.name().matches("jsonb?_to_record(set)?") || call.arguments().size() != 1) {
      throw new Refusal(
          at, "column types are supported only for json(b)_to_record and json(b)_to_recordset");
    }
    List<SqlType> types = new ArrayList<>();
    for (From.Declared column : invoked.declared()) {
      SqlType type = Coercion.type(at, column.type(), level.context().sources());
      if (!JsonRecords.canFill(type)
          || !column.type().modifiers().isEmpty()
          || !column.type().unit().isEmpty()) {
        throw new Refusal(
            at,
            "the type of column " + column.name() + " is not supported here",
            "declare it as jsonb or without modifiers, and cast it");
      }
      types.add(type);
    }
    Scalar given = level.bind(call.arguments().get(0));
    level.context().userDefinedChecks().checkCall(at, call.name(), List.of(given));
    Scalar json =
        Coercion.require(at, given, call.name().startsWith("jsonb") ? SqlType.JSONB : SqlType.JSON);
    SqlType row =
        SqlType.compositeOf(
            Namespace.ANONYMOUS_ROW,
            invoked.declared().stream().map(From.Declared::name).toList(),
            types);
    return Scalars.internal(
        call.name().endsWith("set") ? JsonRecords.FROM_ARRAY : JsonRecords.FROM_OBJECT,
        List.of(
            json.type().equals(SqlType.JSONB)
                ? level.context().encoding().withKeysInOrder(json)
                : json),
        SqlType.arrayOf(row));
  }
}
