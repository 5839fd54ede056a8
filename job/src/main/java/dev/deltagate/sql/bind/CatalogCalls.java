package dev.deltagate.sql.bind;

import static java.util.Objects.requireNonNull;

import dev.deltagate.model.catalog.FunctionDefinition;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.expression.Scalars;
import dev.deltagate.sql.function.PlanFunctions;
import dev.deltagate.sql.syntax.ParsedSql;
import dev.deltagate.sql.syntax.PlpgsqlParser;
import dev.deltagate.sql.syntax.PlpgsqlStatement;
import dev.deltagate.sql.syntax.Refusal;
import dev.deltagate.sql.syntax.SelectStatement;
import dev.deltagate.sql.syntax.Term;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.Consumer;

/**
 * Binds calls of what the catalog has and we do not. A SQL function becomes part of the query, and
 * the server computes any other that is immutable. Simple PL/pgSQL that is not immutable becomes
 * part of the query too.
 */
record CatalogCalls(QueryLevel level) {

  /** A call that the server has resolved. The last arguments are given by the keywords. */
  record Invocation(
      ServerCalls.Found found, String sqlName, List<Scalar> arguments, List<String> keywords) {
    FunctionDefinition function() {
      return found.resolved().function().orElseThrow();
    }

    /** The argument for a parameter, unless its default applies. */
    Optional<Scalar> argument(int parameter) {
      int positional = arguments.size() - keywords.size();
      int keyword = keywords.indexOf(function().parameters().get(parameter).name());
      return parameter < positional
          ? Optional.of(arguments.get(parameter))
          : keyword < 0 ? Optional.empty() : Optional.of(arguments.get(positional + keyword));
    }
  }

  Optional<Invocation> function(Term.Call call, List<Scalar> arguments) {
    String name = ServerSql.quoted(call.schema(), call.name());
    return find(
            call.at(), !call.schema().isEmpty(), sql -> sql.call(name, arguments, call.keywords()))
        .map(found -> new Invocation(found, name, arguments, call.keywords()));
  }

  Optional<Invocation> operator(int at, String symbol, List<Scalar> operands) {
    return find(
            at,
            symbol.contains("."),
            sql -> {
              if (operands.size() == 2) {
                sql.value(operands.get(0));
              }
              sql.text(ServerSql.operator(symbol)).value(operands.get(operands.size() - 1));
            })
        .map(found -> new Invocation(found, "", operands, List.of()));
  }

  private Optional<ServerCalls.Found> find(
      int at, boolean qualified, Consumer<ServerSql> expression) {
    Optional<ServerCalls.Found> found = new ServerCalls(level).find(at, expression);
    if (!qualified
        && level.context().sources().hasEmptyPath()
        && found.filter(call -> !call.isBuiltIn()).isPresent()) {
      throw new Refusal(
          at,
          "a name that depends on the function's own search_path is not supported",
          "qualify it");
    }
    return found;
  }

  /** The call's value. For a set, that is an array of its rows. */
  Scalar value(Invocation call) {
    Scalar value =
        inlined(
                call,
                FunctionInliner::value,
                (inliner, body) ->
                    call.found().is(FunctionDefinition.Trait.RETURNS_SET)
                        ? inliner.value(PlpgsqlInliner.onlyQuery(call.found().at(), body))
                        : new PlpgsqlInliner(level, call, inliner).value(body))
            .orElseGet(() -> computed(call));
    return new ResultCollations(level).ofValue(call, value);
  }

  /** The rows of a set-returning SQL function. It is empty if the server must compute them. */
  Optional<BoundQuery> rows(Invocation call) {
    return inlined(
            call,
            FunctionInliner::rows,
            (inliner, body) -> inliner.rows(PlpgsqlInliner.onlyQuery(call.found().at(), body)))
        .map(rows -> new ResultCollations(level).ofRows(call, rows));
  }

  private <T> Optional<T> inlined(
      Invocation call,
      BiFunction<FunctionInliner, SelectStatement, T> binding,
      BiFunction<FunctionInliner, List<PlpgsqlStatement>, T> plpgsqlBinding) {
    ServerCalls.Found found = call.found();
    if (!found.is(FunctionDefinition.Trait.INLINABLE) || found.isBuiltIn()) {
      return Optional.empty();
    } else if (found.is(FunctionDefinition.Trait.PLPGSQL)) {
      return inlinedPlpgsql(call, plpgsqlBinding);
    }
    FunctionDefinition function = call.function();
    ServerCalls server = new ServerCalls(level);
    boolean readsTables = false;
    try {
      ParsedSql body = ParsedSql.parseBody(function.body());
      readsTables =
          body.tables().stream()
              .anyMatch(table -> level.context().sources().has(table, found.source()));
      return Optional.of(
          level
              .context()
              .inFunction(
                  found, () -> binding.apply(new FunctionInliner(level, call), body.query())));
    } catch (Refusal inside) {
      if (server.isVouchedFor(function.name()) || (server.isImmutable(found) && !readsTables)) {
        return Optional.empty();
      }
      throw inside.within("function " + function.name(), found.at());
    }
  }

  /** The server is the better judge of PL/pgSQL, so only what it may not compute is inlined. */
  private <T> Optional<T> inlinedPlpgsql(
      Invocation call, BiFunction<FunctionInliner, List<PlpgsqlStatement>, T> binding) {
    ServerCalls server = new ServerCalls(level);
    Optional<Refusal> mutable = server.refusalIfMutable(call.found());
    if (mutable.isEmpty()) {
      return Optional.empty();
    }
    try {
      List<PlpgsqlStatement> body = PlpgsqlParser.parse(call.function().body());
      return Optional.of(
          level
              .context()
              .inFunction(
                  call.found(), () -> binding.apply(new FunctionInliner(level, call), body)));
    } catch (Refusal inside) {
      throw mutable.get().besides("its body cannot be part of the query", inside);
    }
  }

  /** A default such as {@code now()} is computed here, and passed like any other argument. */
  private Scalar computed(Invocation call) {
    ServerCalls server = new ServerCalls(level);
    List<Scalar> arguments = new ArrayList<>(call.arguments());
    List<String> keywords = new ArrayList<>(call.keywords());
    List<FunctionDefinition.Parameter> parameters =
        call.sqlName().isEmpty() || call.found().isBuiltIn()
            ? List.of()
            : call.function().parameters();
    for (int i = 0; i < parameters.size(); i++) {
      FunctionDefinition.Parameter parameter = parameters.get(i);
      if (call.argument(i).isEmpty() && !parameter.fallback().isEmpty()) {
        Scalar fallback = FunctionInliner.fallback(level, call, parameter);
        if (!(fallback instanceof Scalar.Literal)) {
          if (parameter.name().isEmpty()) {
            throw new Refusal(
                call.found().at(),
                "the default " + parameter.fallback() + " is not supported",
                "give the argument");
          }
          arguments.add(fallback);
          keywords.add(parameter.name());
        }
      }
    }
    return server.compute(
        keywords.equals(call.keywords())
            ? call.found()
            : server
                .find(call.found().at(), sql -> sql.call(call.sqlName(), arguments, keywords))
                .orElseThrow());
  }

  /**
   * An aggregate that we lack. We collect each group's arguments, and the server aggregates them
   * whenever the group changes.
   */
  Optional<Scalar> aggregate(Term.Call call) {
    int at = call.at();
    if (call.clauses().withinGroup() || call.arguments().isEmpty()) {
      return Optional.empty();
    }
    String name = ServerSql.quoted(call.schema(), call.name());
    List<Scalar> given = level.bind(call.arguments());
    ServerCalls server = new ServerCalls(level);
    return function(call, given)
        .filter(invocation -> invocation.found().is(FunctionDefinition.Trait.AGGREGATE))
        .map(
            invocation -> {
              ServerCalls.Found found = invocation.found();
              Term rows = new Term.RowOf(at, call.arguments(), true);
              Scalar collected =
                  level
                      .grouping()
                      .placeholder(
                          BoundAggregate.bind(
                              new Term.Call(
                                  at,
                                  "pg_catalog",
                                  "array_agg",
                                  List.of(rows),
                                  List.of(),
                                  call.clauses()),
                              level),
                          at);
              ServerSql sql =
                  new ServerSql(
                      at,
                      found.source(),
                      requireNonNull(
                          level.context().sources().servers(found.source()).get(found.source())));
              sql.text("(SELECT " + name + "(");
              for (int i = 0; i < given.size(); i++) {
                sql.text(i == 0 ? "" : ", ");
                if (given.get(i) instanceof Scalar.Literal) {
                  sql.value(given.get(i));
                } else {
                  String item =
                      "CAST(item ->> " + i + " AS " + sql.typeName(given.get(i).type()) + ")";
                  sql.collated(given.get(i), () -> sql.text(item));
                }
              }
              sql.text(" ORDER BY place) FROM pg_catalog.jsonb_array_elements(")
                  .value(Scalars.internal(PlanFunctions.TEXTS, List.of(collected), SqlType.JSONB))
                  .text(") WITH ORDINALITY AS items (item, place))");
              return new ResultCollations(level)
                  .ofValue(invocation, server.compute(found, sql, found.type(), false, ""));
            });
  }
}
