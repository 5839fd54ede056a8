package dev.deltagate.settings;

import dev.deltagate.problem.DeltagateException;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Expands {@code ${VAR}} and {@code ${VAR:-default}}. <code>$${</code> is a literal <code>${</code>
 * .
 */
final class Template {
  static final Pattern REFERENCE = Pattern.compile("\\$\\{([A-Za-z_]\\w*)(?::-([^}\\n]*))?}");
  private static final Pattern ESCAPE_OR_REFERENCE =
      Pattern.compile("\\$\\$\\{|" + REFERENCE.pattern());

  private Template() {}

  static String expand(String text, Function<String, @Nullable String> environment) {
    return ESCAPE_OR_REFERENCE
        .matcher(text)
        .replaceAll(
            match ->
                Matcher.quoteReplacement(
                    match.group(1) == null
                        ? "${"
                        : lookUp(match.group(1), match.group(2), environment)));
  }

  private static String lookUp(
      String name, @Nullable String fallback, Function<String, @Nullable String> environment) {
    String value = environment.apply(name);
    if (fallback != null && (value == null || value.isEmpty())) {
      return fallback;
    }
    if (value == null) {
      throw DeltagateException.invalid(
          "the environment variable " + name + " is not set",
          "set it, or give a default as ${" + name + ":-value}; write $${ for a literal ${");
    }
    return value;
  }
}
