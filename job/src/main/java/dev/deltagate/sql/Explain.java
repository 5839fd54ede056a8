package dev.deltagate.sql;

import static java.util.Objects.requireNonNull;

import dev.deltagate.model.catalog.Column;
import dev.deltagate.model.catalog.FunctionServer;
import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.plan.AggregateCall;
import dev.deltagate.plan.AggregateFunction;
import dev.deltagate.plan.Expression;
import dev.deltagate.plan.QueryPlan;
import dev.deltagate.plan.Relation;
import dev.deltagate.plan.Relation.Join;
import dev.deltagate.plan.Relation.TopK;
import dev.deltagate.plan.SortColumn;
import dev.deltagate.sql.algebra.Lists;
import dev.deltagate.sql.expression.ClockExpression;
import dev.deltagate.sql.expression.RowExpression;
import dev.deltagate.sql.expression.Unnest;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Shows a plan to a person: its operators as a tree, each with its keys and the state it keeps. */
public final class Explain {
  /** An operator's first line, its further lines, and the names of its columns. */
  private record Step(String title, List<String> details, List<String> names) {}

  private Explain() {}

  /**
   * One operator and those below it.
   *
   * @param relation null for the result, and where an operator that was shown before is named again
   */
  public record Outline(
      @Nullable Relation relation, String title, List<String> details, List<Outline> inputs) {}

  public static String render(QueryPlan plan) {
    List<String> lines = new ArrayList<>();
    append(outline(plan), "", "", lines);
    return String.join("\n", lines) + "\n";
  }

  private static void append(Outline outline, String lead, String indent, List<String> lines) {
    lines.add(lead + outline.title);
    outline.details.forEach(detail -> lines.add(indent + "│ " + detail));
    for (int i = 0; i < outline.inputs.size(); i++) {
      boolean last = i == outline.inputs.size() - 1;
      append(
          outline.inputs.get(i),
          indent + (last ? "└─ " : "├─ "),
          indent + (last ? "   " : "│  "),
          lines);
    }
  }

  public static Outline outline(QueryPlan plan) {
    ResultSchema schema = plan.schema();
    String key =
        !schema.keyed()
            ? "the whole row, which may repeat"
            : schema.key().isEmpty()
                ? "none; there is at most one row"
                : list(schema.names(), schema.key());
    return new Outline(
        null,
        "Result " + String.join(", ", schema.names()),
        List.of("key: " + key, "state: the result, by key"),
        List.of(outline(plan.root(), new IdentityHashMap<>())));
  }

  private static Outline outline(Relation relation, IdentityHashMap<Relation, Step> shown) {
    Step earlier = shown.get(relation);
    if (earlier != null) {
      return new Outline(
          null, earlier.title() + " (shared, and shown above)", List.of(), List.of());
    }
    List<Outline> below = relation.inputs().stream().map(input -> outline(input, shown)).toList();
    Step step =
        step(
            relation,
            relation.inputs().stream()
                .map(input -> requireNonNull(shown.get(input)).names())
                .toList());
    shown.put(relation, step);
    return new Outline(relation, step.title(), step.details(), below);
  }

  static boolean isContinuous(Relation.Timed timed) {
    return ((ClockExpression) timed.expression()).isContinuous();
  }

  static String timedExpression(Relation.Timed timed) {
    return timedExpression(timed, names(timed.input()));
  }

  static String serverCall(Relation.ServerCall call) {
    return serverCall(call, names(call.input()));
  }

  private static List<String> names(Relation relation) {
    IdentityHashMap<Relation, Step> shown = new IdentityHashMap<>();
    var unused = outline(relation, shown);
    return requireNonNull(shown.get(relation)).names();
  }

  private static String timedExpression(Relation.Timed timed, List<String> names) {
    return ((ClockExpression) timed.expression()).expression().describe(names);
  }

  private static String serverCall(Relation.ServerCall call, List<String> names) {
    String sql = call.function().sql();
    for (int i = 0; i < call.arguments().size(); i++) {
      sql =
          sql.replaceAll(
              "CAST\\(" + Pattern.quote(FunctionServer.argument(i)) + " AS [^)]*\\)",
              Matcher.quoteReplacement(describe(call.arguments().get(i), names)));
    }
    return sql.replaceAll("\"([a-z_][a-z0-9_]*)\"", "$1").replace("pg_catalog.", "");
  }

  private static Step evaluation(
      String title, String expression, List<String> details, List<String> input) {
    return new Step(
        title + " " + expression,
        details,
        Lists.concat(input, List.of(asName(expression), "error")));
  }

  private static Step step(Relation relation, List<List<String>> inputs) {
    if (relation instanceof Relation.Iteration rows) {
      return new Step(
          "Rows so far",
          List.of(),
          Lists.concat(numbered("found", rows.types().size() - 1), List.of("depth")));
    }
    if (relation instanceof Relation.Scan scan) {
      List<String> columns = scan.columns().stream().map(Column::name).toList();
      return new Step(
          "Scan " + scan.table().name() + " (" + String.join(", ", columns) + ")",
          List.of(),
          columns.stream().map(name -> scan.table().name().table() + "." + name).toList());
    } else if (relation instanceof Relation.Constant constant) {
      return new Step(
          "Values (" + constant.rows().size() + (constant.rows().size() == 1 ? " row)" : " rows)"),
          List.of(),
          numbered("column", constant.types().size()));
    }
    List<String> names = inputs.get(0);
    if (relation instanceof Relation.Filter filter) {
      return new Step("Filter " + describe(filter.predicate(), names), List.of(), names);
    } else if (relation instanceof Relation.Project project) {
      List<String> columns =
          project.columns().stream().map(column -> describe(column, names)).toList();
      return new Step(
          "Project " + (columns.isEmpty() ? "no columns" : String.join(", ", columns)),
          List.of(),
          columns.stream().map(Explain::asName).toList());
    } else if (relation instanceof Relation.Expand expand) {
      String function =
          expand.function() instanceof Unnest unnest
              ? unnest.array().describe(names)
              : expand.function().toString();
      return new Step(
          "Expand " + function,
          List.of(),
          Lists.concat(names, numbered("element", expand.function().types().size())));
    } else if (relation instanceof Relation.Timed timed) {
      String when =
          isContinuous(timed)
              ? "every row, at each clock-interval and each transaction"
              : "only the rows that are due";
      return evaluation(
          "Clock",
          timedExpression(timed, names),
          List.of("recomputes: " + when, "state: every input row, by when it is due"),
          names);
    } else if (relation instanceof Relation.ServerCall call) {
      return evaluation(
          "Server call",
          serverCall(call, names),
          List.of(
              "source: " + call.function().source(), "state: the answer for each set of arguments"),
          names);
    } else if (relation instanceof Relation.Recursion recursion) {
      return new Step(
          recursion.distinct() ? "Recursion, each row once" : "Recursion",
          List.of("key: none; one worker runs it", "state: every row, by its depth"),
          names);
    } else if (relation instanceof Relation.Repeat repeat) {
      return new Step("Repeat " + names.get(repeat.column()) + " times", List.of(), names);
    } else if (relation instanceof Relation.Aggregate aggregate) {
      return aggregate(aggregate, names);
    } else if (relation instanceof TopK top) {
      return topK(top, names);
    } else if (relation instanceof Relation.Window window) {
      return window(window, names);
    }
    return relation instanceof Join join
        ? join(join, names, inputs.get(1))
        : new Step("Union all", List.of(), names);
  }

  private static Step join(Join join, List<String> left, List<String> right) {
    List<String> keys =
        join.keys().stream()
            .map(
                key ->
                    left.get(key.left())
                        + (key.nullsMatch() ? " IS NOT DISTINCT FROM " : " = ")
                        + right.get(key.right()))
            .toList();
    List<String> details =
        new ArrayList<>(
            List.of(
                "key: "
                    + (keys.isEmpty()
                        ? "none; a change meets every row of the other side"
                        : String.join(", ", keys))));
    if (join.condition() != null) {
      details.add("condition: " + describe(join.condition(), Lists.concat(left, right)));
    }
    details.add("state: both inputs" + (keys.isEmpty() ? "" : ", by key"));
    List<String> names =
        Lists.concat(left, join.kind() == Join.Kind.MARK ? List.of("matched") : right)
            .subList(0, join.types().size());
    return new Step(
        join.kind().name().charAt(0)
            + join.kind().name().substring(1).toLowerCase(Locale.ROOT)
            + " join",
        details,
        names);
  }

  private static Step aggregate(Relation.Aggregate aggregate, List<String> input) {
    List<String> calls = aggregate.calls().stream().map(call -> call(call, input)).toList();
    List<String> state =
        new ArrayList<>(
            List.of(aggregate.groups().isEmpty() ? "one summary" : "a summary for each group"));
    for (AggregateCall call : aggregate.calls()) {
      if (call.distinct() || !(call.function() instanceof AggregateFunction.Running)) {
        state.add(
            "the values of "
                + call.function()
                + "("
                + list(input, call.arguments())
                + ") in order");
      }
    }
    List<String> groups = aggregate.groups().stream().map(input::get).toList();
    return new Step(
        calls.isEmpty() ? "Distinct" : "Aggregate " + String.join(", ", calls),
        List.of(
            "key: " + (groups.isEmpty() ? "none" : String.join(", ", groups)),
            "state: " + String.join("; ", state)),
        Lists.concat(groups, calls.stream().map(Explain::asName).toList()));
  }

  private static String call(AggregateCall call, List<String> input) {
    return call.function()
        + (call.distinct() ? "(DISTINCT " : "(")
        + (call.arguments().isEmpty() ? "*" : list(input, call.arguments()))
        + (call.order().isEmpty() ? ")" : " ORDER BY " + order(call.order(), input) + ")")
        + (call.filter() < 0 ? "" : " FILTER " + input.get(call.filter()));
  }

  private static Step topK(TopK top, List<String> input) {
    String ranking = top.ranking().name().toLowerCase(Locale.ROOT);
    String range =
        top.limit() == Long.MAX_VALUE
            ? " from " + (top.offset() + 1)
            : " " + (top.offset() + 1) + " to " + (top.offset() + top.limit());
    return new Step(
        "Top-k "
            + ranking
            + range
            + (top.order().isEmpty() ? "" : " by " + order(top.order(), input)),
        List.of(
            "key: " + (top.partition().isEmpty() ? "none" : list(input, top.partition())),
            "state: every input row, in order"),
        top.numbered() ? Lists.concat(input, List.of(ranking)) : input);
  }

  private static Step window(Relation.Window window, List<String> input) {
    List<String> calls = window.calls().stream().map(call -> WindowText.of(call, input)).toList();
    return new Step(
        "Window" + (window.order().isEmpty() ? "" : " by " + order(window.order(), input)),
        Lists.concat(
            calls,
            List.of(
                "key: " + (window.partition().isEmpty() ? "none" : list(input, window.partition())),
                "state: every input row, in order, and its results")),
        Lists.concat(input, calls.stream().map(Explain::asName).toList()));
  }

  private static String order(List<SortColumn> order, List<String> names) {
    return order.stream()
        .map(
            key ->
                names.get(key.column())
                    + (key.descending() ? " DESC" : "")
                    + (key.nullsFirst() == key.descending()
                        ? ""
                        : key.nullsFirst() ? " NULLS FIRST" : " NULLS LAST"))
        .collect(Collectors.joining(", "));
  }

  private static String describe(Expression expression, List<String> names) {
    if (expression instanceof Expression.ColumnRef column) {
      return names.get(column.index());
    }
    return expression instanceof RowExpression rowExpression
        ? rowExpression.describe(names)
        : expression.toString();
  }

  /** How operators further up refer to a computed column. */
  private static String asName(String expression) {
    if (!expression.contains(" ") || expression.startsWith("[")) {
      return expression;
    }
    return "[" + (expression.length() > 50 ? expression.substring(0, 48) + "…" : expression) + "]";
  }

  private static String list(List<String> names, List<Integer> columns) {
    return columns.stream().map(names::get).collect(Collectors.joining(", "));
  }

  private static List<String> numbered(String stem, int count) {
    return IntStream.rangeClosed(1, count).mapToObj(number -> stem + number).toList();
  }
}
