package dev.deltagate.sql;

import static org.assertj.core.api.Assertions.assertThat;

import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Random regular expressions and LIKE patterns match what PostgreSQL's match. */
class RandomPatternsTest {
  private final Random random = new Random(Long.getLong("deltagate.seed", 0));

  @Test
  void agreeWithPostgres() throws SQLException {
    try (SqlOracle oracle =
        new SqlOracle(
            "CREATE TABLE cases (id serial PRIMARY KEY, subject text, regex text, pattern text)")) {
      String rows =
          Stream.generate(
                  () ->
                      "('%s', '%s', '%s')".formatted(text("aab c", 8), choice(2), text("ab%%_", 5)))
              .limit(Integer.getInteger("deltagate.patterns", 1000))
              .collect(Collectors.joining(", "));
      oracle.execute("INSERT INTO cases (subject, regex, pattern) VALUES " + rows);
      String sql =
          """
          SELECT subject, regex, pattern, subject LIKE pattern AS alike, subject ~ regex AS found, regexp_match(subject, regex),
            regexp_replace(subject, regex, '<\\&>', 'g'), regexp_split_to_array(subject, regex) FROM cases""";
      List<String> ours = new ArrayList<>(oracle.keep(sql, 1).catchUp().rows());
      List<String> theirs = new ArrayList<>(oracle.rerun(sql).rows());
      assertThat(ours).isNotEmpty().hasSameSizeAs(theirs);
      Set<String> shared = new HashSet<>(ours);
      shared.retainAll(new HashSet<>(theirs));
      ours.removeAll(shared);
      theirs.removeAll(shared);
      assertThat(ours).isEqualTo(theirs);
    }
  }

  private String text(String alphabet, int longest) {
    return random
        .ints(random.nextInt(longest + 1), 0, alphabet.length())
        .mapToObj(i -> alphabet.substring(i, i + 1))
        .collect(Collectors.joining());
  }

  private String choice(int depth) {
    String branch =
        Stream.generate(() -> piece(depth))
            .limit(1 + random.nextInt(3))
            .collect(Collectors.joining());
    return random.nextInt(4) == 0 ? branch + "|" + choice(depth) : branch;
  }

  private String piece(int depth) {
    if (random.nextInt(12) == 0) {
      return pick("^", "$", "\\y", "(?=a)", "(?<!b)");
    }
    String atom =
        depth > 0 && random.nextInt(3) == 0
            ? pick("(", "(", "(?:") + choice(depth - 1) + ")"
            : pick("a", "a", "b", ".", "[ab]", "[^a]", "\\w");
    return atom + pick("", "", "", "", "*", "+", "?", "*?", "+?", "{2}", "{1,2}", "{0,2}");
  }

  private String pick(String... choices) {
    return choices[random.nextInt(choices.length)];
  }
}
