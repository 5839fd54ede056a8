package dev.deltagate.sql.bind;

import static java.util.Objects.requireNonNull;

import dev.deltagate.model.catalog.FunctionCatalog;
import dev.deltagate.model.catalog.FunctionDefinition;
import dev.deltagate.model.catalog.FunctionServer;
import dev.deltagate.model.catalog.RejectedSqlException;
import dev.deltagate.model.catalog.ResolvedCall;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import dev.deltagate.model.value.ValueText;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.expression.ScalarOperator;
import dev.deltagate.sql.syntax.Refusal;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Has a source's server resolve the calls that we do not implement, and arranges for it to compute
 * them.
 */
record ServerCalls(QueryLevel level) {
  /**
   * Built-in functions that are STABLE only because they read settings, such as the time zone,
   * which are the same on all of our connections, or the definition of a type, which is part of the
   * plan.
   */
  private static final Pattern SETTLED =
      Pattern.compile(
          "to_(char|number|date|timestamp)|convert(_from|_to)?|length|concat(_ws)?|format|array_to_string"
              + "|anytextcat|textanycat|quote_(literal|nullable)|(to|row_to|array_to)_jsonb?"
              + "|jsonb?_(build_.*|(populate|to)_record(set)?|to_tsvector|path_.*_tz|(object_)?agg.*)"
              + "|(plain|phrase|websearch_)?to_ts(vector|query)|ts_(headline|match_t[tq])"
              + "|date(_part|_trunc|_add|_subtract)?|extract|time(tz)?|timestamp(tz)?|timestamptz_.*"
              + "|.*_timestamptz|overlaps|generate_series|xml(_is_well_formed)?|money|numeric|enum_.*");

  /** An expression that one source's server has resolved. */
  record Found(int at, String source, ServerSql sql, ResolvedCall resolved) {
    boolean is(FunctionDefinition.Trait trait) {
      return resolved.function().filter(function -> function.is(trait)).isPresent();
    }

    boolean isBuiltIn() {
      return resolved.userDefined().isEmpty();
    }

    String name() {
      return resolved.function().map(FunctionDefinition::name).orElse("this cast");
    }

    /** The type of its value, or of one row of a set. */
    SqlType type() {
      List<FunctionDefinition.Parameter> columns =
          resolved.function().map(FunctionDefinition::columns).orElse(List.of());
      if (!resolved.type().name().equals(Namespace.ANONYMOUS_ROW)) {
        return resolved.type();
      } else if (columns.isEmpty()
          || columns.stream().anyMatch(FunctionDefinition.Parameter::isPolymorphic)) {
        throw new Refusal(
            at,
            "the row that " + name() + " returns has no known columns",
            "call it in FROM, with a list of columns and their types");
      }
      return SqlType.compositeOf(
          Namespace.ANONYMOUS_ROW,
          IntStream.range(0, columns.size())
              .mapToObj(
                  i -> columns.get(i).name().isEmpty() ? "column" + (i + 1) : columns.get(i).name())
              .toList(),
          columns.stream().map(FunctionDefinition.Parameter::type).toList());
    }
  }

  /**
   * Finds a source that accepts the expression, preferring one that has a definition of its own for
   * it. It is empty if no source has a server.
   */
  Optional<Found> find(int at, Consumer<ServerSql> expression) {
    SourceCatalogs sources = level.context().sources();
    List<Refusal> refusals = new ArrayList<>();
    List<Found> accepted = new ArrayList<>();
    for (Map.Entry<String, FunctionCatalog> source :
        sources.servers(level.scope().source()).entrySet()) {
      try {
        ServerSql sql = new ServerSql(at, source.getKey(), source.getValue());
        expression.accept(sql);
        ResolvedCall resolved = source.getValue().resolve(sql.withNulls());
        sources.dependOn(source.getKey(), resolved.names(), resolved.revision());
        accepted.add(new Found(at, source.getKey(), sql, resolved));
      } catch (RejectedSqlException rejected) {
        refusals.add(new Refusal(at, Objects.toString(rejected.getMessage()), rejected.hint()));
      } catch (Refusal refusal) {
        refusals.add(refusal);
      }
    }
    if (accepted.isEmpty() && !refusals.isEmpty()) {
      throw refusals.get(0);
    }
    accepted.forEach(level.context().userDefinedChecks()::accept);
    return accepted.stream().min(Comparator.comparing(Found::isBuiltIn));
  }

  /**
   * Whether the server's answer follows from the arguments alone, as far as anyone has promised.
   */
  boolean isImmutable(Found found) {
    return firstMutable(found).isEmpty();
  }

  private Optional<ResolvedCall.Mutable> firstMutable(Found found) {
    return found.resolved().mutable().stream()
        .filter(
            function ->
                !(function.builtIn()
                    && function.stable()
                    && SETTLED.matcher(function.name()).matches()))
        .filter(function -> !(function.stable() && isVouchedFor(function.name())))
        .findFirst();
  }

  boolean isVouchedFor(String function) {
    return level.context().options().assumeImmutable().stream()
        .anyMatch(name -> name.equals(function) || name.endsWith("." + function));
  }

  Scalar compute(Found found) {
    return compute(
        found, found.sql(), found.type(), found.is(FunctionDefinition.Trait.RETURNS_SET), "");
  }

  /**
   * The server's value for some SQL that calls what was found. Without operands it is computed now.
   *
   * @param revision of anything else that the value depends on
   */
  Scalar compute(Found found, ServerSql sql, SqlType type, boolean returnsSet, String revision) {
    int at = found.at();
    requireImmutable(found);
    if (returnsSet && type.element() != null) {
      throw new Refusal(at, "a set of arrays from " + found.name() + " is not supported");
    }
    ScalarOperator.Remote remote =
        sql.operator(
            found.source(),
            found.resolved().revision() + revision + collationRevision(found.source(), sql),
            returnsSet);
    SqlType result = returnsSet ? SqlType.arrayOf(type) : type;
    FunctionServer server =
        requireNonNull(level.context().sources().servers(found.source()).get(found.source()))
            .server();
    boolean constant = sql.operands().isEmpty() && !returnsSet;
    try {
      // Without rows, this shows whether the role may call the function.
      List<FunctionServer.Answer> answers =
          server.compute(
              remote.sql(i -> remote.typed(i, FunctionServer.argument(i))),
              sql.operands().size(),
              constant ? List.of(Row.EMPTY) : List.of());
      if (constant && answers.get(0).error() == null) {
        String text = answers.get(0).text();
        return new Scalar.Literal(
            text == null ? Value.NULL : ValueText.parse(result, text), result);
      }
    } catch (RejectedSqlException rejected) {
      throw new Refusal(at, Objects.toString(rejected.getMessage()), rejected.hint());
    }
    return new Scalar.Operation(remote, sql.operands(), result);
  }

  /** The server's answers are stored, and may depend on how its libraries order text. */
  private String collationRevision(String source, ServerSql sql) {
    SourceCollations collations = level.context().sources().collations();
    return Stream.concat(Stream.of(collations.ofDatabase(source)), sql.collations().stream())
        .filter(collation -> !collation.ordersByCodePoint())
        .map(
            collation ->
                String.join(
                    " ",
                    "",
                    collation.order(),
                    collation.rules(),
                    String.valueOf(collation.deterministic()),
                    collations.version(collation)))
        .collect(Collectors.joining());
  }

  /** Why the server may not compute the call, if it may not. */
  Optional<Refusal> refusalIfMutable(Found found) {
    return firstMutable(found)
        .map(
            mutable ->
                new Refusal(
                    found.at(),
                    mutable.name()
                        + " is "
                        + (mutable.stable() ? "STABLE" : "VOLATILE")
                        + ", so its value can change without a write to the query's tables",
                    mutable.stable()
                        ? "if it depends on its arguments alone, add \"assume-immutable: ["
                            + mutable.name()
                            + "]\" to the query; if it reads tables, write it in LANGUAGE sql"
                        : "if it depends on its arguments alone, declare it IMMUTABLE; if it reads tables, write it in LANGUAGE sql"));
  }

  private void requireImmutable(Found found) {
    Optional<Refusal> refusal = refusalIfMutable(found);
    if (refusal.isPresent()) {
      throw refusal.get();
    }
    found
        .resolved()
        .function()
        .filter(function -> !found.isBuiltIn() && !isVouchedFor(function.name()))
        .ifPresent(this::warnIfImpure);
  }

  /** PostgreSQL does not check a function's claim to be IMMUTABLE. */
  private void warnIfImpure(FunctionDefinition function) {
    Set<String> tables = Set.copyOf(level.context().sources().tableNames());
    Pattern.compile(
            "(?i)\\b(?:from|join)\\s+(?:\\w+\\.)?(\\w+)|\\b(?:now|random|clock_timestamp)\\s*\\(|\\bcurrent_(?:date|timestamp|setting|user)\\b")
        .matcher(function.body())
        .results()
        .filter(
            use -> use.group(1) == null || tables.contains(use.group(1).toLowerCase(Locale.ROOT)))
        .findFirst()
        .ifPresent(
            use ->
                level
                    .context()
                    .warnings()
                    .add(
                        "function "
                            + function.name()
                            + " is declared IMMUTABLE but has \""
                            + use.group()
                            + "\", and its answers are kept until their arguments go",
                        "write it in LANGUAGE sql, so that the query follows what it reads"));
  }
}
