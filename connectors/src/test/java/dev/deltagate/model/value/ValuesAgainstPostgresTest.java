package dev.deltagate.model.value;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.value.ValueCorpus.Texts;
import dev.deltagate.testing.TestDatabase;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.BiConsumer;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Values are read, printed, spelled as JSON and ordered as the server does it. */
class ValuesAgainstPostgresTest {
  private static final String NOISE = "0123456789 .,:+-eE{}[]()\"\\/nulTZ";
  private static TestDatabase database;
  private static Connection connection;

  @BeforeAll
  static void createDatabase() throws SQLException {
    database = TestDatabase.create();
    database.execute(
        ValueCorpus.SETUP
            + """
            CREATE FUNCTION read_back(input text, type text) RETURNS text LANGUAGE plpgsql SET TimeZone = 'UTC' AS $$
            DECLARE output text;
            BEGIN
              EXECUTE format('SELECT concat(%L::%s)', input, type) INTO output;
              RETURN output;
            EXCEPTION WHEN OTHERS THEN RETURN NULL;
            END $$""");
    connection = database.connect();
    ask("SELECT set_config('TimeZone', 'UTC', false)");
  }

  @AfterAll
  static void dropDatabase() throws SQLException {
    connection.close();
    database.close();
  }

  static List<Texts> corpus() {
    return ValueCorpus.all();
  }

  @ParameterizedTest
  @MethodSource("corpus")
  void readsPrintsAndSpells(Texts corpus) throws SQLException, IOException {
    SqlType type = corpus.type();
    for (String text : corpus.texts()) {
      String printed = ask("SELECT read_back(?, ?)", text, type.name());
      Value value = ValueText.parse(type, text);
      assertThat(ValueText.format(type, value)).as(text).isEqualTo(printed);
      byte[] padded = ("#" + printed + "#").getBytes(StandardCharsets.UTF_8);
      RowBuilder builder = new RowBuilder().addNull();
      ValueText.parseInto(type, padded, 1, padded.length - 2, builder);
      Row row = builder.build();
      assertThat(row).as(printed).isEqualTo(Row.of(Value.NULL, value));

      String expected = ask("SELECT to_jsonb(?::text::" + type.name() + ")::text", text);
      ByteArrayOutputStream written = new ByteArrayOutputStream();
      try (JsonGenerator out = new JsonFactory().createGenerator(written)) {
        ValueJson.write(type, row, 1, out);
      }
      assertThat(ValueJson.toJsonb(type, value)).hasToString(expected);
      assertThat(written.toString(StandardCharsets.UTF_8)).doesNotContain("\n");
      assertThat(JsonReader.parse(written.toString(StandardCharsets.UTF_8))).hasToString(expected);
    }
  }

  @ParameterizedTest
  @MethodSource("corpus")
  void keysFollowSqlOrderAndJsonEquality(Texts corpus) throws SQLException {
    SqlType type = corpus.type();
    boolean ordered = type.kind() != SqlType.Kind.JSON && type.kind() != SqlType.Kind.OTHER;
    String pair =
        " FROM (SELECT ?::text::%1$s AS a, ?::text::%1$s AS b) pair".formatted(type.name());
    for (String left : corpus.texts()) {
      for (String right : corpus.texts()) {
        Value first = ValueText.parse(type, left);
        Value second = ValueText.parse(type, right);
        boolean alike = ask("SELECT to_jsonb(a) = to_jsonb(b)" + pair, left, right).equals("t");
        assertThat(
                compare(first, second, (value, out) -> ValueKeys.writeIdentity(type, value, out))
                    == 0)
            .as("%s and %s", left, right)
            .isEqualTo(alike);
        if (ordered) {
          int order =
              Integer.parseInt(ask("SELECT (a > b)::int - (a < b)::int" + pair, left, right));
          assertThat(
                  List.of(
                      Integer.signum(ValueOrder.of(type).compare(first, second)),
                      compare(
                          first,
                          second,
                          (value, out) -> ValueKeys.writeOrdered(type, value, false, true, out)),
                      compare(
                          second,
                          first,
                          (value, out) -> ValueKeys.writeOrdered(type, value, true, false, out))))
              .as("%s and %s", left, right)
              .containsOnly(order);
        }
      }
    }
  }

  /** Damaged text is an error, or else what the server makes of it. */
  @ParameterizedTest
  @MethodSource("corpus")
  void neverMisreadsDamagedText(Texts corpus) throws SQLException {
    SqlType type = corpus.type();
    Random random = new Random(type.name().hashCode());
    boolean checked = type.kind() != SqlType.Kind.OTHER && type.kind() != SqlType.Kind.ENUM;
    for (int round = Integer.getInteger("deltagate.texts", 200); round > 0; round--) {
      String text = damage(corpus.texts().get(random.nextInt(corpus.texts().size())), random);
      Value value;
      try {
        value = ValueText.parse(type, text);
        ValueJson.toJsonb(type, value);
      } catch (DataException clearError) {
        assertThat(clearError).message().isNotBlank();
        continue;
      }
      assertThat(ValueText.format(type, value))
          .as(text)
          .isEqualTo(checked ? ask("SELECT read_back(?, ?)", text, type.name()) : text);
    }
  }

  @Test
  void printsAnyFloatWithTheServersDigits() throws SQLException {
    Random random = new Random(1);
    for (SqlType type : List.of(SqlType.FLOAT4, SqlType.FLOAT8)) {
      List<Value> values = new ArrayList<>();
      for (int i = 0; i < 6000; i++) {
        double any =
            type.equals(SqlType.FLOAT8)
                ? Double.longBitsToDouble(random.nextLong())
                : (double) Float.intBitsToFloat(random.nextInt());
        double round = Double.parseDouble(random.nextInt(1000) + "e" + random.nextInt(-20, 30));
        values.add(new Value.Real(any));
        values.add(
            ValueText.parse(
                type,
                Double.toString(i % 3 == 0 ? Math.scalb(1.0, random.nextInt(-126, 127)) : round)));
      }
      String text = ValueText.format(SqlType.arrayOf(type), Value.Array.of(values));
      assertThat(text.split(",", -1))
          .isEqualTo(ask("SELECT read_back(?, ?)", text, "_" + type.name()).split(",", -1));
      assertThat(ValueText.parse(SqlType.arrayOf(type), text)).isEqualTo(Value.Array.of(values));
    }
  }

  private static String damage(String text, Random random) {
    List<String> characters =
        new ArrayList<>(text.codePoints().mapToObj(Character::toString).toList());
    for (int edits = 1 + random.nextInt(2); edits > 0; edits--) {
      int at = random.nextInt(characters.size() + 1);
      if (at < characters.size() && random.nextBoolean()) {
        characters.remove(at);
      }
      if (random.nextInt(3) > 0) {
        characters.add(at, String.valueOf(NOISE.charAt(random.nextInt(NOISE.length()))));
      }
    }
    return String.join("", characters);
  }

  /** Compares two keys, of which neither may be a prefix of the other. */
  private static int compare(Value first, Value second, BiConsumer<Value, ByteWriter> key) {
    ByteWriter left = new ByteWriter();
    ByteWriter right = new ByteWriter();
    key.accept(first, left);
    key.accept(second, right);
    assertThat(Arrays.mismatch(left.toArray(), right.toArray()))
        .isLessThan(Math.min(left.size(), right.size()));
    return Integer.signum(Arrays.compareUnsigned(left.toArray(), right.toArray()));
  }

  private static String ask(String sql, String... parameters) throws SQLException {
    try (PreparedStatement statement = connection.prepareStatement(sql)) {
      for (int i = 0; i < parameters.length; i++) {
        statement.setString(i + 1, parameters[i]);
      }
      ResultSet result = statement.executeQuery();
      result.next();
      return result.getString(1);
    }
  }
}
