package dev.deltagate.sql.function;

import static dev.deltagate.model.value.SqlType.BOOL;
import static dev.deltagate.model.value.SqlType.BPCHAR;
import static dev.deltagate.model.value.SqlType.CITEXT;
import static dev.deltagate.model.value.SqlType.INT4;
import static dev.deltagate.model.value.SqlType.TEXT;
import static dev.deltagate.sql.function.TypeRules.TEXT_ARRAY;

import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import dev.deltagate.sql.function.Routine.Trait;
import dev.deltagate.sql.regex.Regex;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.stream.Stream;

/** LIKE, SIMILAR TO and regular expressions. */
final class PatternFunctions {
  private final LastCompiled<Regex> regexes = new LastCompiled<>();
  private final LastCompiled<LikePattern> likes = new LastCompiled<>();

  private PatternFunctions() {}

  static void declare(String name, Overloads out) {
    PatternFunctions site = new PatternFunctions();
    int first = out.routines().size();
    switch (name) {
      case "~~", "~~*", "!~~", "!~~*", "~", "~*", "!~", "!~*" -> {
        boolean negated = name.startsWith("!");
        boolean like = name.contains("~~");
        for (SqlType type : List.of(TEXT, BPCHAR, CITEXT)) {
          boolean anyCase = name.endsWith("*") || type.equals(CITEXT);
          Routine routine =
              out.of(type, TEXT)
                  .returns(
                      BOOL,
                      in ->
                          Value.of(
                              negated
                                  != (like
                                      ? site.like(in, anyCase)
                                      : site.regex(in, anyCase ? "i" : "").occursIn(in.text(0)))))
                  .pattern(1);
          if (anyCase || !like) {
            routine.with(Trait.USES_LOCALE);
          }
        }
        return;
      }
      case "like_escape", "similar_to_escape" -> {
        BinaryOperator<String> rewrite =
            name.startsWith("like") ? LikePattern::withEscape : SimilarPattern::toRegex;
        out.of(TEXT, TEXT)
            .returns(TEXT, in -> Value.of(rewrite.apply(in.text(0), in.text(1, "\\"))))
            .optional(1)
            .pattern(1);
        return;
      }
      case "substring" ->
          out.of(TEXT, TEXT)
              .returns(TEXT, in -> site.firstMatch(in, match -> match.groups().get(0)));
      case "regexp_like" ->
          out.of(TEXT, TEXT, TEXT)
              .returns(BOOL, in -> Value.of(site.regex(in, in.text(2, "")).occursIn(in.text(0))))
              .optional(1);
      case "regexp_match" ->
          out.of(TEXT, TEXT, TEXT)
              .returns(
                  TEXT_ARRAY, in -> site.firstMatch(in, match -> Value.Array.of(match.groups())))
              .optional(1);
      case "regexp_substr" ->
          out.of(TEXT, TEXT).returns(TEXT, in -> site.firstMatch(in, match -> match.group(0)));
      case "regexp_count" ->
          out.of(TEXT, TEXT).returns(INT4, in -> Value.of(site.matches(in, "g").count()));
      case "regexp_matches" ->
          out.of(TEXT, TEXT, TEXT)
              .returns(
                  TEXT_ARRAY,
                  in ->
                      Value.Array.of(
                          site.matches(in, in.text(2, ""))
                              .<Value>map(match -> Value.Array.of(match.groups()))
                              .toList()))
              .optional(1)
              .with(Trait.RETURNS_SET);
      case "regexp_replace" ->
          out.of(TEXT, TEXT, TEXT, TEXT).returns(TEXT, site::replace).optional(1);
      case "regexp_split_to_array" ->
          out.of(TEXT, TEXT, TEXT).returns(TEXT_ARRAY, site::split).optional(1);
      case "regexp_split_to_table" ->
          out.of(TEXT, TEXT, TEXT).returns(TEXT, site::split).optional(1).with(Trait.RETURNS_SET);
      default -> {}
    }
    out.routines().stream()
        .skip(first)
        .forEach(routine -> routine.pattern(1).with(Trait.USES_LOCALE));
  }

  private boolean like(Arguments in, boolean anyCase) {
    if (!anyCase) {
      return likes.get(in.text(1), LikePattern::new).matches(in.text(0));
    }
    boolean unicode = in.is(Signature.Variant.UNICODE);
    return likes
        .get(
            in.text(1),
            pattern -> new LikePattern(TextFunctions.mapCase(pattern, "lower", unicode)))
        .matches(TextFunctions.mapCase(in.text(0), "lower", unicode));
  }

  private Regex regex(Arguments in, String flags) {
    return regexes.get(
        in.text(1),
        flags,
        (pattern, options) -> Regex.compile(pattern, options, in.is(Signature.Variant.UNICODE)));
  }

  private Stream<Regex.Match> matches(Arguments in, String flags) {
    return regex(in, flags.replace("g", ""))
        .find(in.text(0))
        .limit(flags.contains("g") ? Long.MAX_VALUE : 1);
  }

  private Value firstMatch(Arguments in, Function<Regex.Match, Value> part) {
    return regex(in, in.text(2, "")).find(in.text(0)).findFirst().map(part).orElse(Value.NULL);
  }

  private Value replace(Arguments in) {
    StringBuilder out = new StringBuilder();
    int done = 0;
    for (Iterator<Regex.Match> each = matches(in, in.text(3, "")).iterator(); each.hasNext(); ) {
      Regex.Match match = each.next();
      expand(in.text(2), match, out.append(in.text(0), done, match.start()));
      done = match.end();
      TextFunctions.requireRoom(out.length() - done);
    }
    return Value.of(out.append(in.text(0), done, in.text(0).length()).toString());
  }

  private static void expand(String template, Regex.Match match, StringBuilder out) {
    int at = 0;
    while (at < template.length()) {
      boolean escape = template.charAt(at) == '\\' && at + 1 < template.length();
      int group = escape ? "&123456789".indexOf(template.charAt(at + 1)) : -1;
      if (group < 0) {
        out.append(template.charAt(at));
      } else if (match.group(group) instanceof Value.Text captured) {
        TextFunctions.requireRoom((long) out.length() + captured.value().length() - match.end());
        out.append(captured.value());
      }
      at += group >= 0 || template.startsWith("\\\\", at) ? 2 : 1;
    }
  }

  /** An empty match splits nothing at either end of the text, or right after another match. */
  private Value split(Arguments in) {
    String text = in.text(0);
    List<Value> pieces = new ArrayList<>();
    int done = 0;
    for (Iterator<Regex.Match> each = regex(in, in.text(2, "")).find(text).iterator();
        each.hasNext(); ) {
      Regex.Match match = each.next();
      if (match.start() < text.length() && match.end() > done) {
        pieces.add(Value.of(text.substring(done, match.start())));
        done = match.end();
      }
    }
    pieces.add(Value.of(text.substring(done)));
    return Value.Array.of(pieces);
  }
}
