package dev.deltagate.sql;

import dev.deltagate.model.catalog.Catalog;
import dev.deltagate.model.catalog.RejectedSqlException;
import dev.deltagate.model.catalog.TableName;
import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.plan.QueryOptions;
import dev.deltagate.plan.QueryPlan;
import dev.deltagate.plan.Relation;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Spelling;
import dev.deltagate.sql.algebra.Dependencies;
import dev.deltagate.sql.algebra.LogicalNode;
import dev.deltagate.sql.algebra.Variables;
import dev.deltagate.sql.bind.Binder;
import dev.deltagate.sql.bind.LocaleWarnings;
import dev.deltagate.sql.bind.SourceCatalogs;
import dev.deltagate.sql.expression.Scalar.Variable;
import dev.deltagate.sql.optimize.Optimizer;
import dev.deltagate.sql.optimize.PredicatePushdown;
import dev.deltagate.sql.syntax.From;
import dev.deltagate.sql.syntax.ParsedSql;
import dev.deltagate.sql.syntax.Refusal;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Turns a query's SQL into its plan, or says why it cannot be kept. */
public final class SqlCompiler {
  private final Map<String, Catalog> catalogs;

  public SqlCompiler(Map<String, Catalog> sources) {
    catalogs = Map.copyOf(sources);
  }

  /**
   * Compiles one query.
   *
   * @param key the output columns that identify a row, or null to derive them
   * @throws DeltagateException of kind INVALID, with the place in the SQL that is to blame
   */
  public QueryPlan compile(String sql, @Nullable List<String> key) {
    return compile(sql, key, QueryOptions.DEFAULT);
  }

  /** As the other form, under the query's own options. */
  public QueryPlan compile(String sql, @Nullable List<String> key, QueryOptions options) {
    try {
      return planWithinLimits(sql, key, options);
    } catch (Refusal refusal) {
      throw new DeltagateException(DeltagateException.Kind.INVALID, List.of(refusal.locate(sql)));
    }
  }

  /**
   * A view or CTE is written out at each use, so that each use stores only the rows that it needs.
   * If that makes the plan too large, the uses share one plan.
   */
  private QueryPlan planWithinLimits(String sql, @Nullable List<String> key, QueryOptions options) {
    try {
      return plan(sql, key, options, new Variables(false));
    } catch (Refusal refusal) {
      if (!refusal.isForSize()) {
        throw refusal;
      }
      return plan(sql, key, options, new Variables(true));
    }
  }

  private QueryPlan plan(
      String sql, @Nullable List<String> key, QueryOptions options, Variables variables) {
    ParsedSql statement = ParsedSql.parse(sql);
    SourceCatalogs sources = new SourceCatalogs(catalogs);
    String text = forServer(sql, statement, sources);
    Optional<List<Catalog.Described>> described = describe(text, statement);
    Optional<List<String>> userDefined = described.flatMap(columns -> userDefinedIn(text));

    Binder.Result bound = Binder.bind(statement.query(), sources, variables, options, userDefined);
    described.ifPresent(columns -> crossCheck(columns, bound));
    LogicalNode filtered = PredicatePushdown.apply(bound.node());
    ResultSchema schema =
        ResultKeys.schema(bound.names(), bound.columns(), Dependencies.of(filtered), key);
    Relation root = new Optimizer(variables).plan(filtered, bound.columns());
    PlanCosts.requireAllowed(root, options);
    List<Relation.Scan> scans =
        root.descendants().stream()
            .filter(Relation.Scan.class::isInstance)
            .map(Relation.Scan.class::cast)
            .toList();
    List<SqlType> read = scans.stream().flatMap(scan -> scan.types().stream()).toList();
    Set<TableName> whole =
        scans.stream()
            .filter(SqlCompiler::readsEveryColumn)
            .map(scan -> scan.table().name())
            .collect(Collectors.toSet());
    return new QueryPlan(
        root,
        schema,
        Stream.of(bound.warnings(), LocaleWarnings.of(sql, read, sources), PlanCosts.warnings(root))
            .flatMap(List::stream)
            .toList(),
        sources.views(),
        sources.basis(sql, whole));
  }

  private static boolean readsEveryColumn(Relation.Scan scan) {
    return scan.table().columns().stream()
        .allMatch(column -> scan.columns().contains(column) || !column.generation().isEmpty());
  }

  /**
   * The text for the server, which would not understand {@code source.table}. The source's name is
   * replaced by spaces, so that the offsets in the server's errors still fit the original.
   */
  private static String forServer(String sql, ParsedSql statement, SourceCatalogs sources) {
    StringBuilder text = new StringBuilder(sql.substring(0, statement.end()));
    for (From.Named table : statement.tables()) {
      if (sources.startsWithSource(table)) {
        text.replace(table.at(), table.secondAt(), " ".repeat(table.secondAt() - table.at()));
      }
    }
    return text.toString();
  }

  /**
   * What the server resolves the query to, besides built-ins. It is asked only if the database has
   * something that could pass for one, and the answer is empty if it cannot tell.
   */
  private Optional<List<String>> userDefinedIn(String text) {
    Catalog catalog = catalogs.values().iterator().next();
    return catalog.userDefined().isEmpty() ? Optional.of(List.of()) : catalog.userDefinedIn(text);
  }

  private Optional<List<Catalog.Described>> describe(String text, ParsedSql statement) {
    if (catalogs.size() != 1) {
      return Optional.empty();
    }
    Catalog catalog = catalogs.values().iterator().next();
    try {
      return catalog.describe(text);
    } catch (RejectedSqlException rejected) {
      String hint =
          statement.tables().stream()
              .filter(table -> table.at() == rejected.offset() && rejected.hint().isEmpty())
              .flatMap(
                  table ->
                      Spelling.nearest(table.parts().get(table.parts().size() - 1), catalog.names())
                          .stream())
              .map(name -> "did you mean \"" + name + "\"?")
              .findAny()
              .orElse(rejected.hint());
      throw new Refusal(rejected.offset(), Objects.toString(rejected.getMessage()), hint);
    }
  }

  private static void crossCheck(List<Catalog.Described> theirs, Binder.Result bound) {
    for (int i = 0; i < Math.max(theirs.size(), bound.names().size()); i++) {
      String server =
          i < theirs.size() ? theirs.get(i).name() + " " + theirs.get(i).type() : "missing";
      Variable column = i < bound.names().size() ? bound.columns().get(i) : null;
      String ours = column == null ? "missing" : bound.names().get(i) + " " + column.type().name();
      if (!server.equals(ours)) {
        throw new Refusal(
            Refusal.NOWHERE,
            "output column "
                + (i + 1)
                + " is \""
                + server
                + "\" to PostgreSQL but \""
                + ours
                + "\" to Deltagate, so their answers could differ",
            "give it an alias, and cast its operands to one type");
      }
    }
  }
}
