package dev.deltagate.sql;

import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A small lending library, whose few values make rows meet, tie and vanish often. */
final class Lending {
  static final String SCHEMA =
      """
      CREATE TYPE standing AS ENUM ('new', 'good', 'banned');
      CREATE TABLE branches (id int PRIMARY KEY, city varchar(10), open boolean);
      CREATE TABLE readers (id int PRIMARY KEY, branch int, name text NOT NULL, age smallint, standing standing, tags text[], profile jsonb);
      CREATE TABLE loans (id bigint PRIMARY KEY, reader int, branch int, days int, fine numeric, due date, note text,
        weeks numeric(4, 1) GENERATED ALWAYS AS (days / 7.0) STORED);
      CREATE TABLE visits (reader int, branch int, minutes int);
      ALTER TABLE visits REPLICA IDENTITY FULL;
      CREATE VIEW late (loan, reader, per_day) AS SELECT id, reader, fine / days FROM loans WHERE fine > 1;
      CREATE VIEW activity AS
        SELECT r.id, r.name, b.city, count(l.id) AS loans, max(l.due) + interval '1' day AS next,
          CASE WHEN b.city IN ('Oslo', 'Lima') THEN 'far' WHEN r.name LIKE 'A%' THEN 'early' END AS kind
        FROM readers r LEFT JOIN branches b ON b.id = r.branch LEFT JOIN loans l ON l.reader = r.id
        WHERE r.standing IS DISTINCT FROM 'banned' AND NOT EXISTS (SELECT FROM visits v WHERE v.reader = r.id AND v.minutes > 25)
        GROUP BY r.id, b.city;
      """;

  static final String WITH_FUNCTIONS = SCHEMA + SqlOracle.resource("/sql/lending-functions.sql");

  /** Shortly before the first loan is due. */
  static final Instant START = Instant.parse("2031-01-28T18:00:00Z");

  private final Random random;
  private Instant time = START;

  Lending(long seed) {
    random = new Random(seed);
  }

  /** Statements that replace all rows. */
  String refill() {
    return "DELETE FROM branches; DELETE FROM readers; DELETE FROM loans; DELETE FROM visits;"
        + statements(60, this::insert);
  }

  /** The same time or a later one, often at the very start or end of a day. */
  Instant later() {
    Instant midnight = time.truncatedTo(ChronoUnit.DAYS).plus(Duration.ofDays(1));
    time =
        switch (random.nextInt(6)) {
          case 0 -> time;
          case 1 -> midnight;
          case 2 -> midnight.minusNanos(1000);
          case 3 -> time.plusNanos(1000);
          default -> time.plusSeconds(random.nextInt(150_000));
        };
    return time;
  }

  String transaction() {
    return statements(1 + random.nextInt(8), () -> random.nextInt(3) == 0 ? insert() : change());
  }

  private static String statements(int count, Supplier<String> statement) {
    return Stream.generate(statement).limit(count).collect(Collectors.joining(";\n"));
  }

  private String insert() {
    String table = pick("branches", "readers", "readers", "loans", "loans", "loans", "visits");
    return "INSERT INTO "
        + table
        + " VALUES ("
        + String.join(", ", row(table).values())
        + ") ON CONFLICT DO NOTHING";
  }

  private String change() {
    String table = pick("branches", "readers", "loans", "loans", "visits");
    Map<String, String> row = row(table);
    List<String> columns = new ArrayList<>(row.keySet());
    String first = columns.remove(0);
    String where =
        " WHERE "
            + (random.nextInt(25) == 0
                ? "true"
                : first + " IS NOT DISTINCT FROM " + row.get(first));
    String column = columns.get(random.nextInt(columns.size()));
    return random.nextInt(3) == 0
        ? "DELETE FROM " + table + where
        : "UPDATE " + table + " SET " + column + " = " + row.get(column) + where;
  }

  private Map<String, String> row(String table) {
    String[] pairs =
        switch (table) {
          case "branches" ->
              new String[] {
                "id",
                upTo(4),
                "city",
                maybe(pick("'Oslo'", "'Lima'", "'Pune'")),
                "open",
                maybe(pick("true", "false"))
              };
          case "readers" ->
              new String[] {
                "id",
                upTo(9),
                "branch",
                maybe(upTo(5)),
                "name",
                pick("'Ada'", "'Bo'", "'ada'", "'Émile'", "''"),
                "age",
                maybe(upTo(4)),
                "standing",
                maybe(pick("'new'", "'good'", "'banned'")),
                "tags",
                maybe(pick("'{}'", "'{a}'", "'{b,a,b}'", "'{c,NULL}'")),
                "profile",
                maybe(
                    pick(
                        "'{\"n\": 1, \"list\": [1, 2]}'",
                        "'{\"n\": 2, \"list\": []}'",
                        "'{\"list\": 3}'",
                        "'{}'"))
              };
          case "loans" ->
              new String[] {
                "id",
                upTo(16),
                "reader",
                maybe(upTo(10)),
                "branch",
                maybe(upTo(5)),
                "days",
                maybe(pick("0", "1", "2", "3", "10", "-1")),
                "fine",
                maybe(pick("0", "1.5", "1.50", "2", "0.125", "30.00")),
                "due",
                maybe("date '2031-01-29' + " + upTo(6)),
                "note",
                maybe(pick("'1'", "'2'", "'lost'"))
              };
          default ->
              new String[] {
                "reader",
                maybe(upTo(4)),
                "branch",
                maybe(upTo(2)),
                "minutes",
                maybe(pick("10", "30"))
              };
        };
    Map<String, String> row = new LinkedHashMap<>();
    for (int i = 0; i < pairs.length; i += 2) {
      row.put(pairs[i], pairs[i + 1]);
    }
    return row;
  }

  private String upTo(int most) {
    return Integer.toString(1 + random.nextInt(most));
  }

  private String maybe(String value) {
    return random.nextInt(6) == 0 ? "NULL" : value;
  }

  private String pick(String... choices) {
    return choices[random.nextInt(choices.length)];
  }
}
