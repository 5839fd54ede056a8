package dev.deltagate.sql;

import dev.deltagate.sql.TermGenerator.Typed;
import dev.deltagate.sql.TermGenerator.ValueType;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Writes random queries over {@link Lending} that have exactly one right answer. */
final class QueryGenerator {
  private static final List<String> TABLES =
      List.of(
          "branches id:I city:T open:B",
          "readers id:I branch:I age:I name:T",
          "loans id:I reader:I branch:I days:I fine:N due:D note:T",
          "visits reader:I branch:I minutes:I");

  private record Source(String sql, List<Typed> columns) {}

  private final Random random;
  private final TermGenerator terms;
  private final FrameGenerator frames;
  private int names;

  QueryGenerator(long seed) {
    random = new Random(seed);
    terms = new TermGenerator(random, this::query);
    frames = new FrameGenerator(random);
  }

  String next() {
    return query(types(), List.of(), 1 + random.nextInt(2));
  }

  private List<ValueType> types() {
    return Stream.concat(
            Stream.of(ValueType.INTEGER), Stream.generate(terms::type).limit(random.nextInt(3)))
        .toList();
  }

  private boolean oneIn(int chances) {
    return random.nextInt(chances) == 0;
  }

  /** A query whose columns are named c1, c2 and so on. */
  private String query(List<ValueType> types, List<Typed> outer, int nesting) {
    String body =
        nesting > 0 && oneIn(8)
            ? recursive(types, outer, nesting - 1)
            : nesting > 0 && oneIn(7)
                ? "("
                    + query(types, outer, nesting - 1)
                    + ") "
                    + terms.pick("UNION", "INTERSECT", "EXCEPT")
                    + terms.pick(" ", " ALL ")
                    + "("
                    + query(types, outer, nesting - 1)
                    + ")"
                : select(types, outer, nesting);
    if (!oneIn(5) && !body.startsWith("SELECT DISTINCT ON")) {
      return body;
    }
    String order =
        IntStream.rangeClosed(1, types.size())
            .mapToObj(i -> i + direction())
            .collect(Collectors.joining(", ", " ORDER BY ", ""));
    return body + order + terms.pick("", " LIMIT 1", " LIMIT 3", " LIMIT 2 OFFSET 1", " OFFSET 2");
  }

  /** A recursion that ends: at a depth, or since its rows are a table's own and come only once. */
  private String recursive(List<ValueType> types, List<Typed> outer, int nesting) {
    String name = "r" + names++;
    List<Typed> found =
        IntStream.range(0, types.size())
            .mapToObj(i -> new Typed(name + ".c" + (i + 1), types.get(i)))
            .toList();
    Source joined = source(outer, nesting, "");
    List<Typed> both = concat(found, joined.columns());
    boolean counted = random.nextBoolean();
    String first =
        IntStream.range(0, types.size())
            .mapToObj(i -> "c" + (i + 1) + "::" + types.get(i) + " AS c" + (i + 1))
            .collect(Collectors.joining(", "));
    String next =
        types.stream()
            .map(type -> terms.term(type, counted ? both : joined.columns(), 1, 0) + "::" + type)
            .collect(Collectors.joining(", "));
    return "WITH RECURSIVE "
        + name
        + " AS (SELECT "
        + first
        + ", 0 AS depth FROM ("
        + query(types, outer, nesting)
        + ") start "
        + (counted ? terms.pick("UNION", "UNION ALL") : "UNION")
        + " SELECT "
        + next
        + (counted ? ", depth + 1" : ", 0")
        + " FROM "
        + name
        + terms.pick(" JOIN ", " JOIN ", " LEFT JOIN ")
        + joined.sql()
        + " ON "
        + link(found, joined.columns())
        + " WHERE depth < 2"
        + (oneIn(3) ? " AND " + terms.term(ValueType.BOOLEAN, concat(both, outer), 1, 0) : "")
        + ") SELECT "
        + items(types, found, 0)
        + " FROM "
        + name;
  }

  private String direction() {
    return terms.pick("", " DESC", " NULLS FIRST", " DESC NULLS LAST");
  }

  private String select(List<ValueType> types, List<Typed> outer, int nesting) {
    Source from = from(outer, nesting);
    List<Typed> scope = oneIn(3) ? concat(from.columns(), outer) : from.columns();
    List<String> conditions = new ArrayList<>();
    if (!outer.isEmpty() && !oneIn(4)) {
      conditions.add(link(from.columns(), outer));
    }
    if (random.nextBoolean()) {
      conditions.add(terms.term(ValueType.BOOLEAN, scope, 2, nesting));
    }
    String rest =
        " FROM "
            + from.sql()
            + (conditions.isEmpty() ? "" : " WHERE " + String.join(" AND ", conditions));
    if (oneIn(3)) {
      List<Typed> keys =
          Stream.generate(() -> terms.pick(from.columns())).limit(random.nextInt(3)).toList();
      String list = keys.stream().map(Typed::sql).collect(Collectors.joining(", "));
      rest +=
          keys.isEmpty()
              ? " GROUP BY ()"
              : oneIn(8) ? " GROUP BY ROLLUP (" + list + ")" : " GROUP BY " + list;
      List<Typed> results =
          concat(keys, List.of(aggregate(from.columns(), ""), aggregate(from.columns(), "")));
      rest += oneIn(4) ? " HAVING " + terms.term(ValueType.BOOLEAN, results, 1, 0) : "";
      return "SELECT " + items(types, oneIn(4) ? keys : results, 0) + rest;
    } else if (oneIn(5)) {
      return "SELECT " + items(types, List.of(terms.pick(scope), window(from.columns())), 0) + rest;
    }
    return "SELECT "
        + terms.pick("", "", "", "", "", "", "DISTINCT ", "DISTINCT ON (1) ")
        + items(types, scope, nesting)
        + rest;
  }

  private String items(List<ValueType> types, List<Typed> scope, int nesting) {
    return IntStream.range(0, types.size())
        .mapToObj(
            i -> terms.term(types.get(i), scope, random.nextInt(3), nesting) + " AS c" + (i + 1))
        .collect(Collectors.joining(", "));
  }

  private Typed aggregate(List<Typed> columns, String over) {
    Typed column = terms.pick(columns);
    String argument = (over.isEmpty() && oneIn(4) ? "DISTINCT " : "") + column.sql();
    String suffix =
        (oneIn(5) ? " FILTER (WHERE " + terms.term(ValueType.BOOLEAN, columns, 1, 0) + ")" : "")
            + over;
    if (oneIn(3)) {
      return new Typed("count(" + terms.pick("*", argument) + ")" + suffix, ValueType.INTEGER);
    } else if (column.type() == ValueType.TEXT && over.isEmpty() && oneIn(2)) {
      return new Typed(
          "string_agg("
              + column.sql()
              + ", ',' ORDER BY "
              + column.sql()
              + direction()
              + ")"
              + suffix,
          ValueType.TEXT);
    } else if (column.type().compareTo(ValueType.NUMERIC) <= 0 && oneIn(2)) {
      return new Typed(
          terms.pick("sum(", "avg(") + argument + ")" + suffix + "::numeric(20, 4)",
          ValueType.NUMERIC);
    }
    return new Typed(
        (column.type() == ValueType.BOOLEAN
                ? terms.pick("bool_and(", "bool_or(")
                : terms.pick("min(", "max("))
            + argument
            + ")"
            + suffix,
        column.type());
  }

  private Typed window(List<Typed> columns) {
    Typed key = terms.pick(columns);
    String partition = " OVER (" + (oneIn(3) ? "" : "PARTITION BY " + terms.pick(columns).sql());
    String withTies = partition + " ORDER BY " + key.sql() + direction();
    // Only equal rows tie in this order, so it does not matter which of them comes first.
    String total =
        withTies
            + columns.stream().map(column -> ", " + column.sql()).collect(Collectors.joining());
    Typed value = terms.pick(columns);
    return switch (random.nextInt(8)) {
      case 0 -> aggregate(columns, (oneIn(2) ? partition : withTies) + ")");
      case 1 -> aggregate(columns, withTies + " " + frameOfPeers(key) + ")");
      case 2 -> aggregate(columns, total + " " + frames.rows() + ")");
      case 3 -> pick(key, withTies, frameOfPeers(key));
      case 4 -> pick(value, total, oneIn(3) ? frames.groups() : frames.rows());
      case 5 ->
          new Typed(
              terms.pick("lag(", "lead(")
                  + value.sql()
                  + terms.pick("", ", 2", ", -1", ", 0", ", 1, " + value.sql())
                  + ")"
                  + total
                  + ")",
              value.type());
      case 6 -> new Typed("(cume_dist()" + withTies + ") * 64)::int", ValueType.INTEGER);
      default ->
          new Typed(terms.pick("rank()", "dense_rank()") + withTies + ")", ValueType.INTEGER);
    };
  }

  private String frameOfPeers(Typed key) {
    return oneIn(3)
        ? frames.groups()
        : frames.range(
            switch (key.type()) {
              case INTEGER, NUMERIC -> List.of("0", "1", "2");
              case DATE -> List.of("interval '1 day'", "interval '50 hours'", "interval '1 month'");
              default -> List.of();
            });
  }

  private Typed pick(Typed value, String over, String frame) {
    return new Typed(
        terms
                .pick("first_value(%s)", "last_value(%s)", "nth_value(%s, 2)")
                .replace("%s", value.sql())
            + over
            + " "
            + FrameGenerator.forPicking(frame)
            + ")",
        value.type());
  }

  private Source from(List<Typed> outer, int nesting) {
    Source left = source(outer, nesting, "");
    for (int joins = random.nextInt(nesting + 2); joins > 0; joins--) {
      String kind = terms.pick("JOIN", "JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN");
      boolean full = kind.startsWith("FULL");
      boolean lateral = !full && !kind.startsWith("RIGHT") && oneIn(4);
      Source right =
          lateral
              ? source(concat(outer, left.columns()), nesting, "LATERAL ")
              : source(outer, nesting, "");
      List<Typed> both = concat(left.columns(), right.columns());
      String condition =
          full
              ? terms.column(ValueType.INTEGER, left.columns())
                  + " = "
                  + terms.column(ValueType.INTEGER, right.columns())
              : lateral && oneIn(2) ? "true" : link(left.columns(), right.columns());
      condition +=
          oneIn(3)
              ? " AND "
                  + terms.term(
                      ValueType.BOOLEAN,
                      oneIn(3) ? concat(both, outer) : both,
                      1,
                      full ? 0 : nesting)
              : "";
      left = new Source(left.sql() + " " + kind + " " + right.sql() + " ON " + condition, both);
    }
    return left;
  }

  private String link(List<Typed> left, List<Typed> right) {
    if (oneIn(12)) {

      List<Typed> listed = oneIn(2) ? left : right;
      return terms.column(ValueType.INTEGER, listed.equals(left) ? right : left)
          + " = ANY (ARRAY[%s, %s])"
              .formatted(
                  terms.column(ValueType.INTEGER, listed), terms.column(ValueType.INTEGER, listed));
    }
    return terms.column(ValueType.INTEGER, left)
        + terms.pick(" = ", " = ", " = ", " = ", " = ", " + 1 = ", " < ", " IS NOT DISTINCT FROM ")
        + terms.column(ValueType.INTEGER, right);
  }

  private Source source(List<Typed> outer, int nesting, String lateral) {
    String alias = "t" + names++;
    if (nesting > 0 && (!lateral.isEmpty() || oneIn(4))) {
      List<ValueType> types = types();
      List<Typed> columns =
          IntStream.range(0, types.size())
              .mapToObj(i -> new Typed(alias + ".c" + (i + 1), types.get(i)))
              .toList();
      return new Source(lateral + "(" + query(types, outer, nesting - 1) + ") " + alias, columns);
    }
    List<String> table = List.of(terms.pick(TABLES).split(" ", -1));
    return new Source(
        table.get(0) + " " + alias,
        table.stream()
            .skip(1)
            .map(
                column ->
                    new Typed(
                        alias + "." + column.replaceFirst(":.", ""),
                        ValueType.of(column.charAt(column.length() - 1))))
            .toList());
  }

  private static List<Typed> concat(List<Typed> first, List<Typed> second) {
    return Stream.concat(first.stream(), second.stream()).toList();
  }
}
