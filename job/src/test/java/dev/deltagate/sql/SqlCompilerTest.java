package dev.deltagate.sql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.plan.Relation;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Problem;
import dev.deltagate.testing.TestDatabase;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** What the compiler decides before any row is seen: names, keys, refusals and warnings. */
class SqlCompilerTest {
  private static TestDatabase library;
  private static TestDatabase post;
  private static SqlCompiler one;
  private static SqlCompiler two;

  @BeforeAll
  static void createDatabases() {
    library = TestDatabase.create();
    library.execute(
        Lending.SCHEMA
            + """
            CREATE SCHEMA "Old Files";
            CREATE TABLE "Old Files"."Card" ("Nº" int PRIMARY KEY, "order" text, "a""b" text);
            CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
            CREATE EXTENSION citext SCHEMA "Old Files";
            CREATE TABLE handles (handle "Old Files".citext PRIMARY KEY);
            CREATE DOMAIN cents AS numeric(10, 2);
            CREATE TABLE titles (id int PRIMARY KEY, title text COLLATE "en-x-icu", code text COLLATE loose, weight float8, span numrange, extra json);
            CREATE VIEW lucky AS SELECT id FROM loans WHERE fine < random()""");
    post = TestDatabase.create();
    post.execute(
        "CREATE TABLE letters (id int PRIMARY KEY, reader int); CREATE TABLE branches (id int PRIMARY KEY, zip text); CREATE VIEW zips AS SELECT zip FROM branches");
    one = new SqlCompiler(Map.of("library", library.catalog("library")));
    two =
        new SqlCompiler(
            Map.of("library", library.catalog("library"), "post", post.catalog("post")));
  }

  @AfterAll
  static void dropDatabases() {
    library.close();
    post.close();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          [id]           | SELECT days, id FROM loans WHERE id = 5
          [id]           | SELECT r.id AS reader, l.id, b.city FROM readers r JOIN loans l ON l.reader = r.id LEFT JOIN branches b ON b.id = r.branch
          [reader, id]   | SELECT r.id AS reader, l.id FROM readers r LEFT JOIN loans l ON l.reader = r.id
          [a, b]         | SELECT r.id AS a, l.id AS b FROM readers r FULL JOIN loans l ON l.reader = r.id
          [id]           | SELECT b.id, r.name FROM readers r JOIN branches b ON b.id = r.id
          [id]           | SELECT r.name, r.id, count(*) FROM readers r JOIN loans l ON l.reader = r.id GROUP BY r.name, r.id
          [half, branch] | SELECT count(*), days / 2 AS half, branch FROM loans GROUP BY 2, 3
          [id]           | SELECT id, n FROM readers LEFT JOIN (SELECT reader, count(*) AS n FROM loans GROUP BY 1) s ON s.reader = id
          [note, days]   | SELECT DISTINCT note, days FROM loans
          [reader]       | SELECT DISTINCT ON (reader) reader, due FROM loans ORDER BY reader, due
          [id]           | SELECT row_number() OVER (ORDER BY due), id FROM loans
          [id]           | SELECT id, (SELECT max(due) FROM loans WHERE days > age), id IN (SELECT reader FROM visits) AS seen FROM readers
          [id]           | SELECT r.id, l.due FROM readers r, LATERAL (SELECT due FROM loans WHERE reader = r.id ORDER BY due LIMIT 1) l
          [id, n]        | SELECT id, tag, n FROM readers, unnest(tags) WITH ORDINALITY t (tag, n)
          [id]           | SELECT id FROM readers UNION SELECT reader FROM loans
          []             | SELECT count(*), max(due) FROM loans
          []             | SELECT id FROM loans ORDER BY due LIMIT 1
          []             | SELECT name FROM readers WHERE id = 3
          none           | SELECT r.id, l.days FROM readers r JOIN loans l ON l.reader = r.id
          none           | SELECT * FROM visits
          none           | SELECT id FROM readers UNION ALL SELECT id FROM branches
          none           | SELECT profile -> 'n' AS n, count(*) FROM readers GROUP BY 1
          """)
  void derivesKeys(String expected, String sql) {
    ResultSchema schema = one.compile(sql, null).schema();
    assertThat(
            schema.keyed()
                ? schema.key().stream().map(schema.names()::get).toList().toString()
                : "none")
        .isEqualTo(expected);
  }

  @Test
  void takesADeclaredKeyIfItNamesColumns() {
    String sql = "SELECT id, reader, due FROM loans";
    assertThat(one.compile(sql, List.of("due", "reader")).schema().key()).containsExactly(2, 1);
    assertThat(one.compile(sql, List.of()).schema().keyed()).isTrue();
    assertThatThrownBy(() -> one.compile(sql, List.of("raeder")))
        .hasMessageContaining("did you mean \"reader\"?");
    assertThatThrownBy(() -> one.compile(sql, List.of("id", "id"))).hasMessageContaining("repeats");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          1:31: random gives a different value     | SELECT id FROM loans ORDER BY random()
          1:8: pg_backend_pid is STABLE            | SELECT pg_backend_pid()
          1:15: in view lucky: random gives        | SELECT * FROM lucky
          1:8: current_user depends on             | SELECT current_user
          1:8: last_value() with EXCLUDE TIES      | SELECT last_value(id) OVER (ORDER BY due ROWS BETWEEN 2 PRECEDING AND 1 PRECEDING EXCLUDE TIES) FROM loans
          1:42: a frame's offset must not be       | SELECT sum(days) OVER (ORDER BY id RANGE -3 PRECEDING) FROM loans
          1:41: a frame's offset must be a const   | SELECT sum(days) OVER (ORDER BY id ROWS NULL PRECEDING) FROM loans
          1:44: a frame's offset must be finite    | SELECT sum(days) OVER (ORDER BY fine RANGE 'Infinity' PRECEDING) FROM loans
          1:8: argument of nth_value must be       | SELECT nth_value(days, 0) OVER (ORDER BY id) FROM loans
          1:8: the count in nth_value() must be    | SELECT nth_value(id, days) OVER (ORDER BY id) FROM loans
          1:16: an aggregate of only an enclosing  | SELECT (SELECT max(l.days)) FROM loans l
          1:22: TABLESAMPLE                        | SELECT id FROM loans TABLESAMPLE SYSTEM (1)
          1:22: a kept query cannot lock           | SELECT id FROM loans FOR UPDATE
          1:1: only a SELECT                       | DELETE FROM loans
          1:11: a query is one statement           | SELECT 1; SELECT 2
          1:33: a query cannot have parameters     | SELECT id FROM loans WHERE id = $1
          1:12: syntax error at "from"             | SELECT id, FROM loans
          1:8: this quotation does not end         | SELECT 'a
          1:15: the citext extension is not on     | SELECT handle = 'a' FROM handles
          1:15: the citext extension is not on     | SELECT handle LIKE 'a' FROM handles
          1:8: the system column xmin              | SELECT xmin FROM loans
          1:32: values of type numrange cannot be  | SELECT id FROM titles ORDER BY span LIMIT 1
          1:28: LIMIT and OFFSET must be constants | SELECT id FROM loans LIMIT (SELECT 1)
          1:8: sending a value of type record      | SELECT text(s) FROM (SELECT note AS text FROM loans) s
          1:8: this interval's last number has no  | SELECT interval '@5' day
          two keys of these grouping sets          | SELECT count(*) FROM loans GROUP BY GROUPING SETS ((days > 1), (days > 1 AND true))
          two keys of these grouping sets          | SELECT days > 1 AS a, days > 1 AND true AS b FROM loans GROUP BY ROLLUP (1, b)
          the whole row of the join j              | SELECT to_jsonb(j) FROM readers r LEFT JOIN ((SELECT 1 AS a) x JOIN (SELECT 2 AS b) y ON true) j ON j.a = r.id
          1:1: one key of these grouping sets      | SELECT days IS NOT NULL FROM loans GROUP BY CUBE (days, days IS NULL)
          1:1: one key of these grouping sets      | SELECT days::int8 = 1 FROM loans GROUP BY ROLLUP (days, days::int8)
          1:1: one key of these grouping sets      | SELECT (SELECT days + 1) FROM loans GROUP BY CUBE (days, days + 1)
          two columns named "id"                   | SELECT r.id, l.id FROM readers r, loans l
          """)
  void refusesWithPlaceAndReason(String expected, String sql) {
    for (SqlCompiler compiler : List.of(one, two)) {
      assertThatThrownBy(() -> compiler.compile(sql, null))
          .isInstanceOfSatisfying(
              DeltagateException.class,
              error -> assertThat(error.kind()).isEqualTo(DeltagateException.Kind.INVALID))
          .hasMessageContaining(expected);
    }
  }

  /** With several sources no server is asked, so these are the compiler's own findings too. */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          relation "loan" does not exist          | SELECT * FROM loan
          did you mean "loans"?                   | SELECT * FROM loan
          column "dayz" does not exist            | SELECT dayz FROM loans
          column reference "id" is ambiguous      | SELECT id FROM loans, readers
          FROM-clause entry for table "r"         | SELECT r.id FROM loans
          must appear in the GROUP BY clause      | SELECT days, count(*) FROM loans GROUP BY reader
          not allowed                             | SELECT id FROM loans WHERE count(*) > 1
          operator does not exist: text = integer | SELECT note = days FROM loans
          json                                    | SELECT DISTINCT extra FROM titles
          cannot be matched                       | SELECT due FROM loans UNION SELECT days FROM loans
          invalid input value for enum standing   | SELECT standing = 'god' FROM readers
          must return only one column             | SELECT (SELECT id, days FROM loans)
          """)
  void findsTheMistakesThatPostgresFinds(String expected, String sql) {
    assertThatThrownBy(() -> one.compile(sql, null)).hasMessageContaining(expected);
    assertThatThrownBy(() -> two.compile(sql, null)).hasMessageContaining(expected);
  }

  @Test
  void showsTheOffendingLineAndARewrite() {
    assertThatThrownBy(
            () ->
                one.compile(
                    "SELECT '🙂', id\r\n  FROM loans\r\n\tWHERE fine > random() -- late\r\n", null))
        .hasMessageStartingWith("3:15: random")
        .hasMessageContaining("detail: WHERE fine > random() -- late\n                       ^\n")
        .hasMessageContaining("hint: store the value");
  }

  @Test
  void followsAnOverloadOfAnotherType() {
    library.execute("CREATE FUNCTION reverse(varchar) RETURNS int LANGUAGE sql RETURN 1");
    SqlCompiler fresh = new SqlCompiler(Map.of("library", library.catalog("library")));
    assertThat(fresh.compile("SELECT reverse(city) FROM library.branches", null).schema().types())
        .containsExactly(SqlType.INT4);
  }

  @Test
  void findsTablesAmongSources() {
    assertThat(
            tables(
                two.compile(
                        "SELECT zip, name FROM letters JOIN readers r ON r.id = reader JOIN post.branches b ON b.id = r.branch",
                        null)
                    .root()))
        .containsExactly("post.public.letters", "library.public.readers", "post.public.branches");
    assertThat(
            tables(
                two.compile(
                        "SELECT library.public.branches.city, zip FROM library.public.branches, zips",
                        null)
                    .root()))
        .containsExactly("library.public.branches", "post.public.branches");
    assertThatThrownBy(() -> two.compile("SELECT 1 FROM branches", null))
        .hasMessageContaining("write library.public.branches or post.public.branches");
    assertThat(
            one.compile(
                    "SELECT loans.id FROM library . loans JOIN library.public.readers ON true",
                    null)
                .root())
        .isEqualTo(one.compile("SELECT loans.id FROM loans, readers", null).root());
  }

  @Test
  void readsQuotedAndOverlongNames() {
    String sql =
        "SELECT \"Nº\", c.order, \"a\"\"b\" AS "
            + "É".repeat(40)
            + " FROM \"Old Files\".\"Card\" C";
    assertThat(one.compile(sql, null).schema().names())
        .containsExactly("Nº", "order", "É".repeat(31));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          column titles.title is ordered by its        | SELECT id FROM titles ORDER BY title LIMIT 3
          column titles.title is ordered by its        | SELECT max(t) FROM (SELECT title AS t FROM titles UNION ALL SELECT name FROM readers) s
          column titles.title is ordered by its        | SELECT id FROM titles WHERE trim(title) < 'm'
          the case of column titles.title              | SELECT upper(title) FROM titles
          column titles.code is compared byte for byte | SELECT DISTINCT code FROM titles
          column titles.span of type numrange          | SELECT count(DISTINCT span) FROM titles
          sum of column titles.weight                  | SELECT sum(weight) FROM titles
                                                       | SELECT id FROM titles WHERE title = 'a' ORDER BY title COLLATE "C", length(title)::text LIMIT 3
                                                       | SELECT id FROM titles ORDER BY title
          """)
  void warnsWhereAnswersCouldDiffer(String expected, String sql) {
    List<String> warnings =
        one.compile(sql, null).warnings().stream().map(Problem::message).toList();
    assertThat(warnings)
        .hasSize(expected == null ? 0 : 1)
        .allSatisfy(warning -> assertThat(warning).contains(expected));
  }

  static Stream<String> oversized() {
    String doubling =
        IntStream.range(0, 60)
            .mapToObj(
                i -> ", t%d AS (SELECT a.x FROM t%d a JOIN t%d b USING (x))".formatted(i + 1, i, i))
            .collect(Collectors.joining());
    return Stream.of(
        "SELECT '" + "x".repeat(1_000_000) + "'",
        "SELECT " + "(".repeat(100_000),
        "SELECT " + "NOT ".repeat(100_000) + "true",
        "SELECT days" + " + 1".repeat(100_000) + " AS x FROM loans",
        "SELECT days" + "::int".repeat(100_000) + " FROM loans",
        "SELECT ARRAY" + "[".repeat(100_000),
        "SELECT 1" + " UNION SELECT 1".repeat(50_000),
        "SELECT 1 FROM visits" + " CROSS JOIN visits".repeat(50_000),
        "SELECT 1 FROM visits" + ", visits".repeat(50_000),
        "SELECT " + "nullif(".repeat(80) + "days" + ", 1)".repeat(80) + " FROM loans",
        "SELECT "
            + "(".repeat(60)
            + "open"
            + " BETWEEN open AND open)".repeat(60)
            + " AS x FROM library.branches",
        "WITH t0 AS (SELECT id AS x FROM loans)" + doubling + " TABLE t60");
  }

  @ParameterizedTest(name = "{index}")
  @MethodSource("oversized")
  void refusesPastItsLimits(String sql) {
    assertThatThrownBy(() -> two.compile(sql, null))
        .isInstanceOf(DeltagateException.class)
        .message()
        .containsPattern("longer than|levels deep|too large")
        .hasSizeLessThan(500);
  }

  @Test
  void compilesOrRefusesDamagedSql() {
    Random random = new Random(1);
    List<String> queries = QueriesTest.queries();
    int compiled = 0;
    for (int round = 0; round < Integer.getInteger("deltagate.damaged", 3000); round++) {
      List<String> words =
          new ArrayList<>(
              List.of(
                  queries
                      .get(random.nextInt(queries.size()))
                      .replace("branches", "library.branches")
                      .split(" |(?=[(),])|(?<=\\()", -1)));
      List<String> donor = List.of(queries.get(random.nextInt(queries.size())).split(" ", -1));
      int at = random.nextInt(words.size());
      words.set(
          at,
          List.of(
                  "",
                  words.get(random.nextInt(words.size())),
                  words.get(at) + " " + donor.get(random.nextInt(donor.size())))
              .get(random.nextInt(3)));
      String sql = String.join(" ", words);
      Throwable failure = catchThrowable(() -> Explain.render(two.compile(sql, null)));
      compiled += failure == null ? 1 : 0;
      assertThat(failure == null || failure instanceof DeltagateException)
          .as("%s for %s", failure, sql)
          .isTrue();
    }
    assertThat(compiled).isGreaterThan(100);
  }

  private static List<String> tables(Relation relation) {
    return relation instanceof Relation.Scan scan
        ? List.of(scan.table().name().toString())
        : relation.inputs().stream().flatMap(input -> tables(input).stream()).toList();
  }
}
