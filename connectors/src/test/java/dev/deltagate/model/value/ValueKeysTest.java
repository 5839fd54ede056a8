package dev.deltagate.model.value;

import static org.assertj.core.api.Assertions.assertThat;

import dev.deltagate.model.codec.ByteWriter;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ValueKeysTest {
  /** Savepoints hold these bytes. */
  @ParameterizedTest
  @CsvSource({
    "int4, 0, 09",
    "int8, 237, f6",
    "int2, 256, f80100",
    "int8, -2, 08fe",
    "numeric, 12.50, 040b0d3300",
    "numeric, -0.01, 02f700f4ff",
    "numeric, NaN, 06",
    "float8, 1, 01bff0000000000000",
    "bool, t, 02",
    "text, ab, 01616200",
    "bytea, \\x0001, 010101010200",
    "date, 1970-01-03, 0b",
    "interval, 1 mon 00:00:00.000001, 270a",
    "jsonb, [true], 02060a05"
  })
  void keepsItsBytes(String name, String text, String hex) {
    SqlType type = SqlType.named(name);
    assertThat(key(type, ValueText.parse(type, text), false, false)).isEqualTo(hex);
  }

  @Test
  void putsNullAtEitherEndInEitherDirection() {
    for (ValueCorpus.Texts corpus : ValueCorpus.all()) {
      SqlType type = corpus.type();
      for (boolean descending : List.of(false, true)) {
        assertThat(
                corpus.texts().stream()
                    .map(
                        text ->
                            key(type, ValueText.parse(type, text), descending, false)
                                .substring(0, 2)))
            .doesNotContain(
                key(type, Value.NULL, descending, true), key(type, Value.NULL, descending, false));
      }
    }
    assertThat(
            List.of(
                key(SqlType.INT4, Value.NULL, true, true),
                key(SqlType.INT4, Value.NULL, true, false)))
        .containsExactly("00", "ff");
  }

  @Test
  void givesJsonNullTheIdentityOfNull() {
    ByteWriter json = new ByteWriter();
    ByteWriter sql = new ByteWriter();
    ValueKeys.writeIdentity(SqlType.JSON, Value.of(" null "), json);
    ValueKeys.writeIdentity(SqlType.JSON, Value.NULL, sql);
    assertThat(json.toArray()).isEqualTo(sql.toArray());
  }

  @Test
  void sortsLabelsThatItDoesNotKnowLastAndApart() {
    assertThat(
            Stream.of("high", "flood", "surge")
                .map(label -> key(ValueCorpus.TIDE, Value.of(label), false, false)))
        .isSorted()
        .doesNotHaveDuplicates();
  }

  private static String key(SqlType type, Value value, boolean descending, boolean nullsFirst) {
    ByteWriter out = new ByteWriter();
    ValueKeys.writeOrdered(type, value, descending, nullsFirst, out);
    return HexFormat.of().formatHex(out.toArray());
  }
}
