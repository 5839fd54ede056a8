package dev.deltagate.sql.function;

import java.util.function.BiFunction;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Caches the last compiled pattern or template, which is usually the same for every row. Each call
 * in a query gets its own instance, so no locking is needed.
 */
final class LastCompiled<T> {
  private String text = "";
  private String flags = "";
  private @Nullable T made;

  T get(String newText, String newFlags, BiFunction<String, String, T> maker) {
    if (made == null || !text.equals(newText) || !flags.equals(newFlags)) {
      made = maker.apply(newText, newFlags);
      text = newText;
      flags = newFlags;
    }
    return made;
  }

  T get(String newText, Function<String, T> maker) {
    return made != null && text.equals(newText)
        ? made
        : get(newText, "", (source, unused) -> maker.apply(source));
  }
}
