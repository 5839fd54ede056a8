package dev.deltagate.sql;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Writes random, well-typed expressions that cannot raise. */
final class TermGenerator {
  enum ValueType {
    INTEGER,
    NUMERIC,
    TEXT,
    BOOLEAN,
    DATE;

    static ValueType of(char initial) {
      return Stream.of(values())
          .filter(type -> type.name().charAt(0) == initial)
          .findAny()
          .orElseThrow();
    }
  }

  /** Something that an expression can refer to. */
  record Typed(String sql, ValueType type) {}

  /** Writes a query with columns of the given types, which may refer to the enclosing ones. */
  interface Subqueries {
    String query(List<ValueType> types, List<Typed> outer, int depth);
  }

  private static final Pattern HOLE = Pattern.compile("\\$([INTBDX])");
  private static final String[] COMPARISONS = {"=", "=", "=", "<>", "<", "<=", ">", ">="};
  private static final String[] GENERIC = {
    "coalesce($X, $X)",
    "CASE WHEN $B THEN $X ELSE $X END",
    "CASE WHEN $B THEN $X END",
    "nullif($X, $X)",
    "CASE $I WHEN 1 THEN $X WHEN $I THEN $X END"
  };

  private final Random random;
  private final Subqueries subqueries;

  TermGenerator(Random random, Subqueries subqueries) {
    this.random = random;
    this.subqueries = subqueries;
  }

  <T> T pick(List<T> choices) {
    return choices.get(random.nextInt(choices.size()));
  }

  String pick(String... choices) {
    return pick(List.of(choices));
  }

  ValueType type() {
    return random.nextBoolean() ? ValueType.INTEGER : pick(List.of(ValueType.values()));
  }

  String column(ValueType type, List<Typed> scope) {
    List<Typed> fitting = scope.stream().filter(column -> column.type() == type).toList();
    return fitting.isEmpty() ? literal(type) : pick(fitting).sql();
  }

  /** An expression; {@code nesting} says how many more levels of subqueries it may hold. */
  String term(ValueType type, List<Typed> scope, int size, int nesting) {
    if (size <= 0 || (type != ValueType.BOOLEAN && random.nextInt(3) == 0)) {
      return random.nextInt(6) == 0 ? literal(type) : column(type, scope);
    } else if (nesting > 0 && random.nextInt(4) == 0) {
      return subquery(type, scope, nesting - 1);
    }
    Matcher holes =
        HOLE.matcher(
            random.nextInt(5) == 0
                ? pick(GENERIC)
                : random.nextInt(6) == 0 ? applicationTemplate(type) : template(type));
    return "("
        + holes.replaceAll(
            hole ->
                Matcher.quoteReplacement(
                    term(holeType(hole.group(1), type), scope, size - 1, nesting)))
        + ")";
  }

  private static ValueType holeType(String letter, ValueType same) {
    return letter.equals("X") ? same : ValueType.of(letter.charAt(0));
  }

  /** Uses the clock, or one of {@link Lending}'s functions. */
  private String applicationTemplate(ValueType type) {
    return switch (type) {
      case INTEGER ->
          pick(
              "current_date - $D",
              "doubled($I::int)",
              "loan_count($I::int)",
              "halved($N)",
              "strictly_one($I::int)",
              "$I::int <-> $I::int",
              "extract(hour FROM now())::int");
      case NUMERIC -> pick("charge($N)", "floor(extract(epoch FROM now() - $D) / 7200)");
      case TEXT -> pick("shout($T)", "last_note($I::int)", "to_char(now(), 'Dy')");
      case DATE ->
          pick(
              "current_date",
              "(now() - $I * interval '5 hours')::date",
              "(now() AT TIME ZONE 'Asia/Tokyo')::date");
      case BOOLEAN ->
          pick(
              "$D < now()",
              "$D + interval '9 hours' >= localtimestamp",
              "now() - $D > $I * interval '1 day'",
              "is_late($D, current_date)");
    };
  }

  private String template(ValueType type) {
    return switch (type) {
      case INTEGER ->
          pick(
              "$I + $I",
              "$I - $I",
              "$I % 3",
              "$I * 2",
              "$I / nullif($I, 0)",
              "length($T)",
              "abs($I)",
              "$D - $D",
              "greatest($I, $I)",
              "round($N)::int",
              "$B::int");
      case NUMERIC ->
          pick(
              "$N + $I",
              "$N - $N",
              "$N * 0.5",
              "round($N / nullif($I, 0), 3)",
              "least($N, $N)",
              "extract(day FROM $D)");
      case TEXT ->
          pick(
              "$T || $T",
              "$T || $I",
              "upper($T)",
              "left($T, 1)",
              "concat($T, $B)",
              "to_char($D, 'Mon')");
      case DATE -> pick("$D + ($I % 5)::int", "date_trunc('month', $D)::date", "greatest($D, $D)");
      case BOOLEAN -> {
        String hole = "$" + type().name().charAt(0);
        String comparison = hole + " " + pick(COMPARISONS) + " " + hole;
        yield pick(
            comparison,
            comparison,
            comparison,
            comparison,
            "$B AND $B",
            "$B OR $B",
            "NOT $B",
            hole + " IS NULL",
            hole + " IS NOT NULL",
            "$B IS NOT TRUE",
            hole + " IS DISTINCT FROM " + hole,
            "$I IN (1, 2, $I)",
            "$N BETWEEN $I AND 2",
            "$T LIKE '%a%'",
            "($I, $I) < ($I, $I)");
      }
    };
  }

  private String subquery(ValueType type, List<Typed> scope, int nesting) {
    if (type != ValueType.BOOLEAN) {
      String rows = "(" + subqueries.query(List.of(type), scope, nesting) + ") one (x)";
      String divisor = column(ValueType.INTEGER, scope);
      List<String> forms =
          new ArrayList<>(
              List.of(
                  "(SELECT " + pick("min", "max") + "(x) FROM " + rows + ")",
                  "(SELECT x FROM " + rows + " ORDER BY x" + pick("", " DESC") + " LIMIT 1)"));
      if (type == ValueType.INTEGER) {
        forms.add("(SELECT count(" + pick("*", "x", "DISTINCT x") + ") FROM " + rows + ")");
        forms.add(
            "CASE WHEN "
                + divisor
                + " <> 0 THEN (SELECT max(x / "
                + divisor
                + ") FROM "
                + rows
                + ") END");
      }
      forms.add(
          "CASE WHEN (SELECT count(*) FROM "
              + rows
              + ") <= 1 THEN (SELECT x FROM "
              + rows
              + ") END");
      return pick(forms);
    }
    List<ValueType> types =
        random.nextInt(6) == 0 ? List.of(ValueType.INTEGER, type()) : List.of(type());
    String operand =
        types.stream()
            .map(each -> term(each, scope, 1, 0))
            .collect(Collectors.joining(", ", "(", ")"));
    String test =
        pick(
            "EXISTS",
            "EXISTS",
            "NOT EXISTS",
            operand + " IN",
            operand + " NOT IN",
            operand + " " + pick(COMPARISONS) + pick(" ANY", " ALL"));
    return "(" + test + " (" + subqueries.query(types, scope, nesting) + "))";
  }

  private String literal(ValueType type) {
    if (random.nextInt(10) == 0) {
      return "NULL::" + type;
    }
    return switch (type) {
      case INTEGER -> pick("0", "1", "2", "3", "10") + "::int";
      case NUMERIC -> pick("0.0", "1.5", "2.00") + "::numeric";
      case TEXT -> pick("'Ada'", "'Oslo'", "'1'", "''") + "::text";
      case BOOLEAN -> pick("true", "false") + "::boolean";
      case DATE -> pick("date '2031-01-31'", "date '2031-02-02'");
    };
  }
}
