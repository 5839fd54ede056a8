package dev.deltagate.sql.bind;

import dev.deltagate.model.catalog.FunctionDefinition;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.plan.Relation;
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
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Binds a function in FROM. An ordinary function is treated as returning a set of one row. */
record FunctionScanBinder(QueryLevel level, From.FunctionCall invoked) {
  Entry bind() {
    Term.Call call = invoked.call();
    Variables variables = level.context().variables();
    List<Scalar> arguments =
        level.bind(call.arguments()).stream().map(level.builder()::resolve).toList();
    Optional<CatalogCalls.Invocation> own = new CallBinder(level).lookUp(call, arguments);
    Optional<BoundQuery> inlined =
        own.filter(
                other ->
                    other.found().is(FunctionDefinition.Trait.RETURNS_SET)
                        && !invoked.ordinality()
                        && invoked.declared().isEmpty())
            .flatMap(new CatalogCalls(level)::rows);
    if (inlined.isPresent()) {
      return inlined(inlined.get(), own.get().found().type());
    }
    Scalar array =
        level
            .builder()
            .resolve(
                invoked.declared().isEmpty()
                    ? rows(call, arguments)
                    : declaredRows(call, arguments, own.isEmpty()));
    String single =
        own.map(other -> other.function().result().name())
            .filter(name -> !name.isEmpty())
            .orElse(call.name().contains("_array_elements") ? "value" : call.name());
    SqlType element = array.type().elementType();
    boolean spread = element.kind() == SqlType.Kind.COMPOSITE;
    List<Variable> columns =
        spread
            ? IntStream.range(0, element.fields().size())
                .mapToObj(i -> variables.of(element.fields().get(i), Collation.ofField(array, i)))
                .toList()
            : List.of(variables.of(element, Collation.of(array)));
    List<String> names = spread ? element.labels() : List.of(single);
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

  private Entry inlined(BoundQuery rows, SqlType type) {
    LogicalNode arguments = level.builder().node();
    return new Entry(
        arguments.equals(LogicalNode.ONE_EMPTY_ROW)
            ? rows.node()
            : JoinBinder.combine(Relation.Join.Kind.INNER, arguments, rows.node(), Scalars.TRUE),
        Namespace.of(
            invoked.call().name(),
            null,
            rows.fromOutside(level.context().sources()).fields(),
            type.kind() == SqlType.Kind.COMPOSITE ? type.name() : ""),
        rows.order());
  }

  private Scalar rows(Term.Call call, List<Scalar> arguments) {
    if (call.name().equals("unnest") && arguments.size() > 1) {
      arguments.forEach(array -> ArrayAndRowBinder.requireArray(call.at(), array));
      if (arguments.stream()
          .anyMatch(array -> array.type().elementType().kind() == SqlType.Kind.COMPOSITE)) {
        throw new Refusal(
            call.at(), "unnest of several arrays is not supported for arrays of rows");
      }
      return SetReturningCalls.zip(arguments, Collections.nCopies(arguments.size(), "unnest"));
    }
    CallBinder.Called called = new CallBinder(level).function(call, arguments);
    Scalar value = called.value();
    if (called.returnsSet()) {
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

  /** The rows of a function whose columns the query declares. */
  private Scalar declaredRows(Term.Call call, List<Scalar> arguments, boolean builtIn) {
    int at = call.at();
    SourceCatalogs sources = level.context().sources();
    List<From.Declared> declared = invoked.declared();
    SqlType row =
        SqlType.compositeOf(
            Namespace.ANONYMOUS_ROW,
            declared.stream().map(From.Declared::name).toList(),
            declared.stream().map(column -> Coercion.type(at, column.type(), sources)).toList());
    if (declared.stream().anyMatch(column -> !column.type().unit().isEmpty())) {
      throw new Refusal(
          at, "a column of an interval with fields is not supported", "leave out the fields");
    } else if (builtIn
        && call.name().matches("jsonb?_to_record(set)?")
        && arguments.size() == 1
        && row.fields().stream().allMatch(JsonRecords::canFill)
        && declared.stream()
            .allMatch(
                column ->
                    column.type().modifiers().isEmpty()
                        && !Coercion.isDomain(column.type(), sources))) {
      return records(call, arguments.get(0), row);
    }
    String columns =
        declared.stream()
            .map(column -> ServerSql.quoted(column.name()) + " " + ServerSql.written(column.type()))
            .collect(Collectors.joining(", "));
    ServerCalls server = new ServerCalls(level);
    return server
        .find(
            at,
            sql ->
                sql.text("declared FROM ")
                    .call(ServerSql.quoted(call.schema(), call.name()), arguments, call.keywords())
                    .text(" AS declared (" + columns + ")"))
        .map(found -> server.compute(found, found.sql(), row, true, ""))
        .orElseThrow(
            () ->
                new Refusal(
                    at,
                    "these column types are not supported here",
                    "with json(b)_to_record(set), declare a column as jsonb or without modifiers, and cast it"));
  }

  private Scalar records(Term.Call call, Scalar given, SqlType row) {
    int at = call.at();
    Scalar json =
        Coercion.require(at, given, call.name().startsWith("jsonb") ? SqlType.JSONB : SqlType.JSON);
    return Scalars.internal(
        call.name().endsWith("set") ? JsonRecords.FROM_ARRAY : JsonRecords.FROM_OBJECT,
        List.of(
            json.type().equals(SqlType.JSONB)
                ? level.context().encoding().withKeysInOrder(json)
                : json),
        SqlType.arrayOf(row));
  }
}
