package dev.deltagate.sql.function;

import static dev.deltagate.model.value.SqlType.TIMESTAMPTZ;

import dev.deltagate.model.value.DataException;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Times;
import dev.deltagate.model.value.Value;
import dev.deltagate.model.value.Value.Interval;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A template of {@code to_char}, {@code to_date} and {@code to_timestamp}. */
final class DateTimeTemplate {
  /**
   * Every keyword, supported or not: one that went unnoticed would be copied as if it were text.
   */
  private static final String KEYWORDS =
      "A.D. A.M. AD AM B.C. BC CC DAY DDD DD DY D FF1 FF2 FF3 FF4 FF5 FF6 FX HH24 HH12 HH IDDD ID IW "
          + "IYYY IYY IY I J MI MM MONTH MON MS OF P.M. PM Q RM SSSSS SSSS SS TM TZH TZM TZ US WW W "
          + "Y,YYY YYYY YYY YY Y";

  private static final Pattern ITEM = itemPattern();
  private static final int LONGEST_NAME = 9;

  /** A keyword as written, or literal text. */
  private record Item(String text, boolean keyword, boolean unpadded, String suffix) {}

  private final List<Item> items = new ArrayList<>();

  DateTimeTemplate(String template) {
    Matcher item = ITEM.matcher(template);
    while (item.find()) {
      if (item.group("keyword") != null) {
        items.add(
            new Item(
                item.group("keyword"),
                true,
                item.group("fill") != null,
                Objects.toString(item.group("suffix"), "")));
      } else if (item.group().equalsIgnoreCase("fm") || item.group().equals("\\")) {
        throw unsupported(item.group());
      } else {
        items.add(new Item(Objects.toString(item.group("quoted"), item.group()), false, false, ""));
      }
    }
  }

  private static Pattern itemPattern() {
    String upper = KEYWORDS.replace(".", "\\.").replace(' ', '|');
    return Pattern.compile(
        "(?s)(?<fill>FM|fm)?(?<keyword>Month|Mon|Day|Dy|"
            + upper
            + "|"
            + upper.toLowerCase(Locale.ROOT)
            + ")(?<suffix>TH|th|SP)?|FM|fm|\"(?<quoted>[^\"\\\\]*+)\"?|.");
  }

  Value print(SqlType type, Value value) {
    if (items.isEmpty()
        || (value instanceof Interval span
            ? !Intervals.isFinite(span)
            : !Times.isFinite(value.asLong()))) {
      return Value.NULL;
    }
    StringBuilder out = new StringBuilder();
    for (Item item : items) {
      if (!item.keyword()) {
        out.append(item.text());
      } else if (value instanceof Interval span) {
        out.append(ofInterval(item, span));
      } else {
        out.append(ofTimestamp(item, type, value.asLong()));
      }
    }
    return Value.of(out.toString());
  }

  private static String ofInterval(Item item, Interval span) {
    if (span.micros() < 0 || span.days() < 0 || span.months() < 0) {
      throw new DataException("to_char of a negative interval is not supported");
    }
    return switch (item.text().toUpperCase(Locale.ROOT)) {
      case "YYYY" -> number(item, span.months() / 12, 4);
      case "MM" -> number(item, span.months() % 12, 2);
      case "DD" -> number(item, span.days(), 2);
      default -> ofClock(item, span.micros());
    };
  }

  private static String ofTimestamp(Item item, SqlType type, long timestamp) {
    LocalDate date = LocalDate.ofEpochDay(Times.day(timestamp));
    String keyword = item.text().toUpperCase(Locale.ROOT);
    long year =
        Math.abs((keyword.startsWith("I") ? TimeField.ISOYEAR : TimeField.YEAR).ofDate(date));
    return switch (keyword) {
      case "YYYY", "IYYY" -> number(item, year, 4);
      case "YY", "IY" -> number(item, year % 100, 2);
      case "MM" -> number(item, date.getMonthValue(), 2);
      case "DDD" -> number(item, date.getDayOfYear(), 3);
      case "DD" -> number(item, date.getDayOfMonth(), 2);
      case "D" -> number(item, TimeField.DOW.ofDate(date) + 1, 1);
      case "ID" -> number(item, TimeField.ISODOW.ofDate(date), 1);
      case "W" -> number(item, (date.getDayOfMonth() + 6) / 7, 1);
      case "WW" -> number(item, (date.getDayOfYear() + 6) / 7, 2);
      case "IW" -> number(item, TimeField.WEEK.ofDate(date), 2);
      case "Q" -> number(item, TimeField.QUARTER.ofDate(date), 1);
      case "MONTH" -> word(item, date.getMonth().name(), LONGEST_NAME);
      case "MON" -> word(item, date.getMonth().name().substring(0, 3), 0);
      case "DAY" -> word(item, date.getDayOfWeek().name(), LONGEST_NAME);
      case "DY" -> word(item, date.getDayOfWeek().name().substring(0, 3), 0);
      case "AD", "BC" -> word(item, date.getYear() > 0 ? "AD" : "BC", 0);
      case "TZ" -> word(item, type.equals(TIMESTAMPTZ) ? "UTC" : "", 0);
      case "OF" -> item.unpadded() ? "+0" : "+00";
      case "TZH" -> "+00";
      case "TZM" -> "00";
      default -> ofClock(item, Times.timeOfDay(timestamp));
    };
  }

  private static String ofClock(Item item, long micros) {
    long hour = micros / Times.HOUR;
    String fraction = Long.toString(Times.SECOND + micros % Times.SECOND).substring(1);
    return switch (item.text().toUpperCase(Locale.ROOT)) {
      case "HH24" -> number(item, hour, 2);
      case "HH", "HH12" -> number(item, (hour + 11) % 12 + 1, 2);
      case "MI" -> number(item, micros / Times.MINUTE % 60, 2);
      case "SS" -> number(item, micros / Times.SECOND % 60, 2);
      case "SSSS", "SSSSS" -> number(item, micros / Times.SECOND, 1);
      case "MS" -> word(item, fraction.substring(0, 3), 0);
      case "US" -> word(item, fraction, 0);
      case "FF1", "FF2", "FF3", "FF4", "FF5", "FF6" ->
          word(item, fraction.substring(0, item.text().charAt(2) - '0'), 0);
      case "AM", "PM" -> word(item, hour % 24 < 12 ? "AM" : "PM", 0);
      default -> throw unsupported(item.text());
    };
  }

  private static String number(Item item, long value, int width) {
    String digits = Long.toString(value);
    String padded = "0".repeat(item.unpadded() ? 0 : Math.max(0, width - digits.length())) + digits;
    if (!item.suffix().equalsIgnoreCase("th")) {
      return padded;
    }
    int last = value / 10 % 10 == 1 || value % 10 > 3 ? 0 : (int) (value % 10);
    return padded
        + (item.suffix().equals("TH") ? "THSTNDRD" : "thstndrd").substring(2 * last, 2 * last + 2);
  }

  /** Gives a word the case of its keyword. */
  private static String word(Item item, String upper, int width) {
    if (!item.suffix().isEmpty()) {
      throw unsupported(item.text() + item.suffix());
    }
    String keyword = item.text();
    int capitals =
        Character.isLowerCase(keyword.charAt(0))
            ? 0
            : Character.isLowerCase(keyword.charAt(1)) ? 1 : upper.length();
    return upper.substring(0, capitals)
        + upper.substring(capitals).toLowerCase(Locale.ROOT)
        + " ".repeat(item.unpadded() ? 0 : Math.max(0, width - upper.length()));
  }

  /** Reads text that follows the template exactly; PostgreSQL would also guess at other text. */
  long parse(String text) {
    List<String> keywords = List.of("YYYY", "MM", "DD", "HH24", "MI", "SS");
    long[] fields = {1, 1, 1, 0, 0, 0};
    Set<Integer> seen = new HashSet<>();
    int at = 0;
    for (Item item : items) {
      int field = item.keyword() ? keywords.indexOf(item.text().toUpperCase(Locale.ROOT)) : -1;
      if (item.keyword()
          && (field < 0 || item.unpadded() || !item.suffix().isEmpty() || !seen.add(field))) {
        throw unsupported(item.text());
      }
      int end = at + (field < 0 ? item.text().length() : field == 0 ? 4 : 2);
      if (end > text.length()
          || !(field < 0
              ? text.startsWith(item.text(), at)
              : text.substring(at, end).chars().allMatch(c -> c >= '0' && c <= '9'))) {
        throw mismatch(text);
      } else if (field >= 0) {
        fields[field] = Long.parseLong(text.substring(at, end));
      }
      at = end;
    }
    if (at < text.length()
        || !seen.contains(0)
        || fields[3] > 23
        || fields[4] > 59
        || fields[5] > 59) {
      throw mismatch(text);
    }
    return Times.timestamp(
        TimeFunctions.date(fields[0], fields[1], fields[2]),
        ((fields[3] * 60 + fields[4]) * 60 + fields[5]) * Times.SECOND);
  }

  private static DataException mismatch(String text) {
    return new DataException('"' + text + "\" does not follow its date template exactly");
  }

  private static DataException unsupported(String keyword) {
    return new DataException("the template pattern " + keyword + " is not supported here");
  }
}
