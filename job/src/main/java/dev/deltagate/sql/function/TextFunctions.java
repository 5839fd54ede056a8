package dev.deltagate.sql.function;

import static dev.deltagate.model.value.SqlType.BOOL;
import static dev.deltagate.model.value.SqlType.INT4;
import static dev.deltagate.model.value.SqlType.TEXT;
import static dev.deltagate.sql.function.TypeRules.ANY;
import static dev.deltagate.sql.function.TypeRules.NON_ARRAY;

import dev.deltagate.model.value.DataException;
import dev.deltagate.model.value.Value;
import dev.deltagate.model.value.ValueText;
import dev.deltagate.sql.function.Routine.Trait;
import java.util.ArrayList;
import java.util.List;
import java.util.PrimitiveIterator;
import java.util.StringJoiner;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.lang3.StringUtils;

/** Functions of strings, which count in code points. */
final class TextFunctions {
  /** How much longer than its arguments a function's result may be. */
  private static final long MAX_GROWTH = 64 << 20;

  private static final Pattern DIRECTIVE =
      Pattern.compile(
          "%(?:%|(?:(?<position>[1-9]\\d?)\\$)?(?<width>-?[1-9]\\d{0,3})?(?<style>[sL]))?");

  private TextFunctions() {}

  static void declare(String name, Overloads out) {
    switch (name) {
      case "||" -> {
        Routine.Body join =
            in ->
                Value.of(Casts.toText(in.type(0), in.get(0)) + Casts.toText(in.type(1), in.get(1)));
        out.of(TEXT, TEXT).returns(TEXT, join);
        out.of(TEXT, NON_ARRAY).returns(TEXT, join);
        out.of(NON_ARRAY, TEXT).returns(TEXT, join);
      }
      case "concat" ->
          out.of(ANY)
              .returns(TEXT, in -> concat(in, 0, ""))
              .with(Trait.VARIADIC, Trait.CALLED_ON_NULL);
      case "concat_ws" ->
          out.of(TEXT, ANY)
              .returns(TEXT, in -> in.isNull(0) ? Value.NULL : concat(in, 1, in.text(0)))
              .with(Trait.VARIADIC, Trait.CALLED_ON_NULL);
      case "format" ->
          out.of(TEXT, ANY)
              .returns(TEXT, TextFunctions::format)
              .with(Trait.VARIADIC, Trait.CALLED_ON_NULL)
              .optional(1)
              .pattern(0);
      case "length", "char_length", "character_length" ->
          out.of(TEXT).returns(INT4, in -> Value.of(length(in.text(0))));
      case "lower", "upper", "initcap" ->
          out.of(TEXT)
              .returns(
                  TEXT, in -> Value.of(mapCase(in.text(0), name, in.is(Signature.Variant.UNICODE))))
              .with(Trait.USES_LOCALE);
      case "substr", "substring" ->
          out.of(TEXT, INT4, INT4)
              .returns(
                  TEXT,
                  in ->
                      Value.of(
                          substring(
                              in.text(0), in.integer(1), in.integer(2, Integer.MAX_VALUE * 2L))))
              .optional(1)
              .pattern(2);
      case "overlay" ->
          out.of(TEXT, TEXT, INT4, INT4)
              .returns(TEXT, TextFunctions::overlay)
              .optional(1)
              .mayRaise();
      case "left" ->
          out.of(TEXT, INT4)
              .returns(
                  TEXT,
                  in ->
                      Value.of(
                          slice(
                              in.text(0),
                              0,
                              in.integer(1) + (in.integer(1) < 0 ? length(in.text(0)) : 0))));
      case "right" ->
          out.of(TEXT, INT4).returns(TEXT, in -> Value.of(right(in.text(0), in.integer(1))));
      case "position", "strpos" ->
          out.of(TEXT, TEXT)
              .returns(
                  INT4,
                  in -> {
                    int index = in.text(0).indexOf(in.text(1));
                    return Value.of(index < 0 ? 0 : in.text(0).codePointCount(0, index) + 1);
                  });
      case "btrim", "ltrim", "rtrim" ->
          out.of(TEXT, TEXT)
              .returns(
                  TEXT,
                  in ->
                      Value.of(
                          trim(
                              in.text(0),
                              in.text(1, " "),
                              !name.equals("rtrim"),
                              !name.equals("ltrim"))))
              .optional(1);
      case "lpad", "rpad" ->
          out.of(TEXT, INT4, TEXT)
              .returns(
                  TEXT,
                  in ->
                      Value.of(
                          pad(in.text(0), in.integer(1), in.text(2, " "), name.equals("lpad"))))
              .optional(1);
      case "replace" ->
          out.of(TEXT, TEXT, TEXT)
              .returns(TEXT, in -> Value.of(replace(in.text(0), in.text(1), in.text(2))));
      case "translate" -> out.of(TEXT, TEXT, TEXT).returns(TEXT, TextFunctions::translate);
      case "repeat" ->
          out.of(TEXT, INT4).returns(TEXT, in -> Value.of(repeat(in.text(0), in.integer(1))));
      case "reverse" ->
          out.of(TEXT)
              .returns(TEXT, in -> Value.of(new StringBuilder(in.text(0)).reverse().toString()));
      case "starts_with", "^@" ->
          out.of(TEXT, TEXT).returns(BOOL, in -> Value.of(in.text(0).startsWith(in.text(1))));
      case "split_part" ->
          out.of(TEXT, TEXT, INT4).returns(TEXT, TextFunctions::splitPart).pattern(2);
      case "ascii" ->
          out.of(TEXT)
              .returns(INT4, in -> Value.of(in.text(0).isEmpty() ? 0 : in.text(0).codePointAt(0)));
      case "chr" -> out.of(INT4).returns(TEXT, in -> character((int) in.integer(0))).mayRaise();
      case "quote_literal" -> out.of(TEXT).returns(TEXT, in -> Value.of(quote(in.text(0))));
      default -> {}
    }
  }

  static int length(String text) {
    return text.codePointCount(0, text.length());
  }

  /** The code points from one index up to another, as far as there are any. */
  static String slice(String text, long from, long to) {
    int length = length(text);
    int start = (int) Math.min(length, Math.max(0, from));
    int end = (int) Math.min(length, Math.max(start, to));
    return length == text.length()
        ? text.substring(start, end)
        : text.substring(text.offsetByCodePoints(0, start), text.offsetByCodePoints(0, end));
  }

  private static String substring(String text, long start, long length) {
    if (length < 0) {
      throw new DataException("negative substring length not allowed");
    }
    return slice(text, start - 1, start - 1 + length);
  }

  private static String right(String text, long count) {
    return slice(text, (count < 0 ? 0 : length(text)) - count, Long.MAX_VALUE);
  }

  private static Value overlay(Arguments in) {
    long after = in.integer(2) - 1 + in.integer(3, length(in.text(1)));
    if (after >= Integer.MAX_VALUE) {
      throw new DataException("integer out of range");
    }
    return Value.of(
        substring(in.text(0), 1, in.integer(2) - 1)
            + in.text(1)
            + slice(in.text(0), after, Long.MAX_VALUE));
  }

  static String pad(String text, long size, String fill, boolean before) {
    long missing = size - length(text);
    if (missing <= 0 || fill.isEmpty()) {
      return slice(text, 0, size);
    }
    String padding = slice(repeat(fill, missing / length(fill) + 1), 0, missing);
    return before ? padding + text : text + padding;
  }

  /** Call it before making a string that can be many times as long as what it is made from. */
  static void requireRoom(long growth) {
    if (growth > MAX_GROWTH) {
      throw new DataException("requested length too large");
    }
  }

  private static String replace(String text, String from, String to) {
    if (from.isEmpty()) {
      return text;
    }
    if (to.length() > from.length()) {
      requireRoom((long) StringUtils.countMatches(text, from) * (to.length() - from.length()));
    }
    return text.replace(from, to);
  }

  private static String repeat(String text, long times) {
    requireRoom(text.length() * times);
    return text.repeat((int) Math.max(0, times));
  }

  private static String trim(String text, String characters, boolean leading, boolean trailing) {
    int start = 0;
    int end = text.length();
    while (leading && start < end && characters.indexOf(text.codePointAt(start)) >= 0) {
      start += Character.charCount(text.codePointAt(start));
    }
    while (trailing && end > start && characters.indexOf(text.codePointBefore(end)) >= 0) {
      end -= Character.charCount(text.codePointBefore(end));
    }
    return text.substring(start, end);
  }

  /** Applies lower, upper or initcap to one code point at a time, as the C library does. */
  static String mapCase(String text, String function, boolean unicode) {
    StringBuilder out = new StringBuilder(text.length());
    boolean upper = !function.equals("lower");
    boolean words = function.equals("initcap");
    for (int i = 0; i < text.length(); i += Character.charCount(text.codePointAt(i))) {
      int next = text.codePointAt(i);
      boolean known = unicode || next < 0x80;
      out.appendCodePoint(
          !known ? next : upper ? Character.toUpperCase(next) : Character.toLowerCase(next));
      upper = words ? !(known && (Character.isAlphabetic(next) || Character.isDigit(next))) : upper;
    }
    return out.toString();
  }

  private static Value concat(Arguments in, int first, String separator) {
    StringJoiner out = new StringJoiner(separator);
    for (int i = first; i < in.count(); i++) {
      if (!in.isNull(i)) {
        out.add(ValueText.format(in.type(i), in.get(i)));
      }
    }
    return Value.of(out.toString());
  }

  private static Value format(Arguments in) {
    if (in.isNull(0)) {
      return Value.NULL;
    }
    Matcher directive = DIRECTIVE.matcher(in.text(0));
    StringBuilder out = new StringBuilder();
    int argument = 0;
    while (directive.find()) {
      String text = "%";
      if (!directive.group().equals("%%")) {
        argument =
            directive.group("position") == null
                ? argument + 1
                : Integer.parseInt(directive.group("position"));
        text = fill(directive, in, argument);
      }
      directive.appendReplacement(out, "");
      out.append(text);
    }
    return Value.of(directive.appendTail(out).toString());
  }

  private static String fill(Matcher directive, Arguments in, int argument) {
    if (directive.group("style") == null) {
      throw new DataException("format() is supported only with the styles s and L");
    } else if (argument >= in.count()) {
      throw new DataException("too few arguments for format()");
    }
    String plain = in.isNull(argument) ? "" : ValueText.format(in.type(argument), in.get(argument));
    String text =
        directive.group("style").equals("s") ? plain : in.isNull(argument) ? "NULL" : quote(plain);
    int width = directive.group("width") == null ? 0 : Integer.parseInt(directive.group("width"));
    return pad(text, Math.max(length(text), Math.abs(width)), " ", width > 0);
  }

  private static Value translate(Arguments in) {
    String from = in.text(1);
    int[] to = in.text(2).codePoints().toArray();
    StringBuilder out = new StringBuilder();
    for (PrimitiveIterator.OfInt each = in.text(0).codePoints().iterator(); each.hasNext(); ) {
      int next = each.nextInt();
      int index = from.indexOf(next) < 0 ? -1 : from.codePointCount(0, from.indexOf(next));
      if (index < to.length) {
        out.appendCodePoint(index < 0 ? next : to[index]);
      }
    }
    return Value.of(out.toString());
  }

  /** The pieces between the separators; an empty separator does not split. */
  static List<String> split(String text, String separator) {
    List<String> pieces = new ArrayList<>();
    int start = 0;
    for (int end = text.indexOf(separator);
        end >= 0 && !separator.isEmpty();
        end = text.indexOf(separator, start)) {
      pieces.add(text.substring(start, end));
      start = end + separator.length();
    }
    pieces.add(text.substring(start));
    return pieces;
  }

  private static Value splitPart(Arguments in) {
    long field = in.integer(2);
    if (field == 0) {
      throw new DataException("field position must not be zero");
    }
    List<String> pieces = split(in.text(0), in.text(1));
    long index = field > 0 ? field - 1 : pieces.size() + field;
    return Value.of(index >= 0 && index < pieces.size() ? pieces.get((int) index) : "");
  }

  private static Value character(int code) {
    if (code <= 0
        || code > Character.MAX_CODE_POINT
        || Character.getType(code) == Character.SURROGATE) {
      throw new DataException("requested character not valid for encoding: " + code);
    }
    return Value.of(Character.toString(code));
  }

  private static String quote(String text) {
    return (text.contains("\\") ? "E'" : "'") + text.replace("\\", "\\\\").replace("'", "''") + "'";
  }
}
