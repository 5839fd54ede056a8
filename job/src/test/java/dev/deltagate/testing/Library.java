package dev.deltagate.testing;

import java.nio.file.Path;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** A small schema, queries over it, and random transactions whose keys collide often. */
public final class Library {
  public static final String SCHEMA =
      """
      CREATE TABLE members (id int PRIMARY KEY, name text NOT NULL, branch text);
      CREATE TABLE loans (id int PRIMARY KEY, member_id int, fee numeric(8, 2), due date, remark text);
      INSERT INTO members SELECT n, 'member ' || n, CASE WHEN n % 4 > 0 THEN 'branch ' || n % 3 END FROM generate_series(1, 8) n;
      INSERT INTO loans SELECT n, nullif(n % 11, 0), n * 0.75, date '2030-03-01' + n FROM generate_series(1, 30) n;
      """;

  public static final String JOINED =
      "SELECT l.id, l.fee, l.due, m.name FROM loans l JOIN members m ON m.id = l.member_id WHERE l.fee > 3";
  public static final String OUTER =
      "SELECT m.branch, l.due FROM members m LEFT JOIN loans l ON l.member_id = m.id AND l.fee < 9";
  public static final String GROUPED =
      "SELECT m.branch, count(*) AS loans, sum(l.fee) AS fees, max(l.due) AS last FROM loans l JOIN members m ON m.id = l.member_id GROUP BY 1";
  public static final Map<String, String> QUERIES =
      Map.of("joined", JOINED, "outer", OUTER, "grouped", GROUPED);

  private Library() {}

  public static TestDatabase create() {
    TestDatabase database = TestDatabase.create();
    database.execute(SCHEMA);
    return database;
  }

  /** A pipeline of all the queries. */
  public static Project project(Path folder, TestDatabase database) {
    Project project = new Project(folder, database);
    QUERIES.forEach(project::query);
    return project;
  }

  public static String transaction(Random random) {
    return IntStream.rangeClosed(0, random.nextInt(4))
        .mapToObj(i -> random.nextInt(3) == 0 ? memberWrite(random) : loanWrite(random))
        .collect(Collectors.joining(";\n"));
  }

  public static String memberWrite(Random random) {
    int id = 1 + random.nextInt(12);
    return random.nextInt(4) == 0
        ? "DELETE FROM members WHERE id = " + id
        : "INSERT INTO members VALUES (%d, 'name %d', 'branch %d') ON CONFLICT (id) DO UPDATE SET name = excluded.name, branch = excluded.branch"
            .formatted(id, random.nextInt(1000), random.nextInt(3));
  }

  public static String loanWrite(Random random) {
    int id = 1 + random.nextInt(45);
    int other = 1 + random.nextInt(45);
    return switch (random.nextInt(5)) {
      case 0 -> "DELETE FROM loans WHERE id = " + id;
      case 1 ->
          "UPDATE loans SET id = %d WHERE id = %d AND NOT EXISTS (SELECT FROM loans WHERE id = %1$d)"
              .formatted(other, id);
      case 2 -> "UPDATE loans SET fee = fee + 1 WHERE member_id = " + id % 12;
      default ->
          "INSERT INTO loans VALUES (%d, %d, %d.25, date '2030-03-01' + %d) ON CONFLICT (id) DO UPDATE SET member_id = excluded.member_id"
              .formatted(id, random.nextInt(13), random.nextInt(15), other);
    };
  }
}
