package dev.deltagate.model.value;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.TimeZone;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ValueTextTest {
  @ParameterizedTest
  @CsvSource({
    "date, 01/02/2031, ISO 8601",
    "timestamptz, 2031-01-02 03:04 CET, ISO 8601",
    "timestamp, now, depends on the clock",
    "date, 2031-02-29, out of range",
    "int2, 32768, out of range",
    "numeric, 1e999999999, overflows",
    "float4, 1e-60, out of range",
    "interval, 1 day 2 days, invalid input",
    "jsonb, '\"\\u0000\"', Unicode escape"
  })
  void saysWhyItCannotRead(String type, String text, String reason) {
    assertThatThrownBy(() -> ValueText.parse(SqlType.named(type), text))
        .isInstanceOf(DataException.class)
        .hasMessageContaining(reason);
  }

  @Test
  void refusesEndlessNestingAndDigitsBriefly() {
    for (SqlType type :
        List.of(
            SqlType.JSONB,
            SqlType.JSON,
            SqlType.arrayOf(SqlType.INT4),
            SqlType.INTERVAL,
            SqlType.DATE,
            SqlType.NUMERIC)) {
      for (String piece : List.of("[", "{", "{\"a\":", "9")) {
        String text = piece.repeat(300_000) + (type.equals(SqlType.JSON) ? "x" : "");
        assertThatThrownBy(() -> ValueText.parse(type, text))
            .isInstanceOf(DataException.class)
            .message()
            .hasSizeLessThan(300);
      }
    }
  }

  @Test
  void ignoresTheDefaultZoneAndLocale() {
    List<String> expected = printAll();
    Locale locale = Locale.getDefault();
    TimeZone zone = TimeZone.getDefault();
    try {
      TimeZone.setDefault(TimeZone.getTimeZone("Pacific/Chatham"));
      for (String tag : List.of("tr-TR", "ar-EG")) {
        Locale.setDefault(Locale.forLanguageTag(tag));
        assertThat(printAll()).isEqualTo(expected);
      }
    } finally {
      Locale.setDefault(locale);
      TimeZone.setDefault(zone);
    }
  }

  private static List<String> printAll() {
    List<String> printed = new ArrayList<>();
    for (ValueCorpus.Texts corpus : ValueCorpus.all()) {
      for (String text : corpus.texts()) {
        Value value = ValueText.parse(corpus.type(), text);
        printed.add(
            ValueText.format(corpus.type(), value) + ValueJson.toJsonb(corpus.type(), value));
      }
    }
    return printed;
  }
}
