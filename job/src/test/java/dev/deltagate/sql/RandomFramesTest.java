package dev.deltagate.sql;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Random frames over awkward sort keys give PostgreSQL's answer after each transaction. Partitions
 * are longer than most frames, so a change reaches only some of their rows. The property {@code
 * deltagate.frames} says how many queries there are.
 */
class RandomFramesTest {
  private static final int ROWS = 90;
  private static final int TRANSACTIONS = 10;
  private static final List<String> SPANS =
      List.of(
          "interval '0'",
          "'90 minutes'",
          "interval '1 day'",
          "interval '1 month'",
          "interval '1 month'",
          "interval '1 month -29 days'",
          "interval '-1 month 32 days 5 hours'",
          "interval '1 year 1 month'");

  /**
   * A sort key.
   *
   * @param usual an expression over a number n from 0 to 59
   */
  private record Key(String type, String usual, List<String> rare, List<String> offsets) {}

  private static final List<Key> KEYS =
      List.of(
          new Key("smallint", "n - 20", List.of("32767", "-32768"), List.of("0", "2", "40000")),
          new Key(
              "bigint",
              "n / 2",
              List.of("9223372036854775807", "-9223372036854775808"),
              List.of("1", "5", "9223372036854775807")),
          new Key(
              "numeric",
              "n / 4.0",
              List.of("NaN", "Infinity", "-Infinity"),
              List.of("0", "0.5", "2")),
          new Key(
              "real",
              "n / 10.0 - 1",
              List.of("NaN", "Infinity", "-Infinity", "-0"),
              List.of("0", "0.1", "1")),
          new Key("float8", "n / 10.0", List.of("NaN", "1e308", "-0"), List.of("0.3", "1e308")),
          new Key("date", "date '2031-01-25' + n * 3 / 2", List.of("infinity", "-infinity"), SPANS),
          new Key(
              "time",
              "time '00:00' + n * interval '24 min'",
              List.of("24:00"),
              List.of(
                  "'0'", "interval '1 hour'", "interval '1 day 30 min'", "interval '30 hours'")),
          new Key(
              "interval", "(n - 9) * interval '36 hours'", List.of("1 month", "-1 month"), SPANS),
          new Key("timestamp", monthEnds(), List.of("infinity", "-infinity"), SPANS),
          new Key("timestamptz", monthEnds(), List.of("infinity", "2031-03-01"), SPANS));

  @AutoClose private static SqlOracle oracle;

  /** Times around the ends of January, February and March, which a month moves out of order. */
  private static String monthEnds() {
    return "timestamp '2031-01-28' + n % 3 * interval '1 month' + n / 3 * interval '5 hours'";
  }

  @BeforeAll
  static void createDatabase() {
    oracle =
        new SqlOracle(
            KEYS.stream()
                .map(
                    key ->
                        "CREATE TABLE by_%1$s (id int PRIMARY KEY, part int, k %1$s, v int);"
                            .formatted(key.type()))
                .collect(Collectors.joining()));
  }

  static LongStream seeds() {
    return LongStream.range(0, Integer.getInteger("deltagate.frames", 80));
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void agreeWithPostgres(long seed) {
    Random random = new Random(seed * 0x9E3779B97F4A7C15L);
    Key key = KEYS.get((int) (seed % KEYS.size()));
    SqlOracle.Kept query = oracle.keep(query(key, random), seed);
    oracle.execute("DELETE FROM by_" + key.type() + ";" + writes(key, random, 2 * ROWS));
    for (int step = 0; step <= TRANSACTIONS; step++) {
      assertThat(oracle.assertAgrees(query).rows()).as(query.sql()).isNotEmpty();
      oracle.execute(writes(key, random, 1 + random.nextInt(step % 3 == 0 ? 12 : 2)));
    }
  }

  /** One call alone shows whether its own affected rows are found, which others could hide. */
  private static String query(Key key, Random random) {
    String window =
        pick(random, List.of("", "PARTITION BY part "))
            + "ORDER BY k"
            + pick(random, List.of("", " DESC", " NULLS FIRST", " DESC NULLS LAST"));
    return IntStream.range(0, random.nextInt(4) == 0 ? 3 : 1)
        .mapToObj(i -> call(key, window, random) + " AS c" + i)
        .collect(Collectors.joining(", ", "SELECT id, ", " FROM by_" + key.type()));
  }

  private static String call(Key key, String window, Random random) {
    FrameGenerator frames = new FrameGenerator(random);
    int unit = random.nextInt(4);
    String frame =
        unit == 0 ? frames.rows() : unit == 1 ? frames.groups() : frames.range(key.offsets());
    boolean withoutTies = unit == 0 || (unit == 1 && random.nextBoolean());
    String over = " OVER (" + window + (withoutTies ? ", id " : " ");
    if (random.nextInt(3) == 0) {
      // Where rows tie, only the key itself is certain. Its 0 and -0 tie, but print differently.
      String picked = withoutTies ? "id" : key.type().matches("real|float8") ? "k + 0" : "k";
      return pick(random, List.of("first_value(%s)", "last_value(%s)", "nth_value(%s, 3)"))
              .replace("%s", key.type().equals("interval") ? "id * 0" : picked)
          + over
          + FrameGenerator.forPicking(frame)
          + ")";
    }
    String collecting = withoutTies ? "array_agg(v)" : "avg(v)";
    return pick(random, List.of("count(*)", "sum(v)", "sum(id)", "min(v)", "max(v)", collecting))
        + pick(random, List.of("", "", " FILTER (WHERE id % 3 > 0)"))
        + over
        + frame
        + ")";
  }

  private static String writes(Key key, Random random, int count) {
    return IntStream.range(0, count)
        .mapToObj(i -> write(key, random))
        .collect(Collectors.joining(";"));
  }

  private static String write(Key key, Random random) {
    int id = random.nextInt(ROWS);
    String delete = "DELETE FROM by_%s WHERE id = %d".formatted(key.type(), id);
    if (random.nextInt(4) == 0) {
      return delete;
    }
    int rarity = random.nextInt(20);
    return delete
        + "; INSERT INTO by_%s SELECT %d, %d, %s, nullif(%d, 0) FROM (SELECT %d AS n) s"
            .formatted(
                key.type(),
                id,
                random.nextInt(2),
                rarity == 0
                    ? "NULL"
                    : rarity < 3 ? "'" + pick(random, key.rare()) + "'" : key.usual(),
                random.nextInt(30),
                random.nextInt(60));
  }

  private static String pick(Random random, List<String> choices) {
    return choices.get(random.nextInt(choices.size()));
  }
}
