package dev.deltagate.config;

import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Spelling;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Reads cursors as users give them: one {@code LSN}, or {@code SOURCE=LSN} for each source. */
public final class CursorArguments {
  public static final String NOW = "now";

  private CursorArguments() {}

  public static Cursors startAfter(
      String option, List<String> arguments, Collection<String> sources) {
    return Cursors.parse(bySource(option, arguments, sources, false));
  }

  /** Each source's end: a cursor or {@link #NOW}, which is also that of a source not named. */
  public static Map<String, String> until(List<String> arguments, Collection<String> sources) {
    Map<String, String> ends =
        arguments.equals(List.of(NOW))
            ? new TreeMap<>()
            : bySource("--until", arguments, sources, true);
    if (!arguments.isEmpty()) {
      sources.forEach(source -> ends.putIfAbsent(source, NOW));
    }
    return ends;
  }

  private static Map<String, String> bySource(
      String option, List<String> arguments, Collection<String> sources, boolean mayBeNow) {
    Map<String, String> cursors = new TreeMap<>();
    for (String argument : arguments) {
      int equals = argument.indexOf('=');
      if (equals < 0 && sources.size() != 1) {
        throw DeltagateException.invalid(
            option + " is the single cursor \"" + argument + "\", but there are several sources",
            "give each its own, as SOURCE=LSN or in the file as {source: LSN}; they are "
                + String.join(", ", sources));
      }
      String source =
          equals < 0 ? sources.iterator().next() : argument.substring(0, equals).strip();
      String text = argument.substring(equals + 1).strip();
      if (!sources.contains(source)) {
        throw DeltagateException.invalid(
            option + " names the unknown source \"" + source + "\"",
            Spelling.suggest(source, sources));
      }
      if (Lsn.tryParse(text).isEmpty() && !(mayBeNow && text.equals(NOW))) {
        throw DeltagateException.invalid(
            option
                + " for source "
                + source
                + " is \""
                + text
                + "\", which is not a PostgreSQL LSN",
            "a cursor looks like 0/16B3748; copy it from a record's \"cursors\"");
      }
      if (cursors.put(source, text) != null) {
        throw DeltagateException.invalid(
            option + " is given twice for source " + source, "keep one");
      }
    }
    return cursors;
  }
}
