package dev.deltagate.sink.redis;

import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.model.value.Row;
import dev.deltagate.problem.Problem;
import dev.deltagate.problem.Spelling;
import dev.deltagate.settings.Settings;
import dev.deltagate.sink.KeyJson;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A key with columns in braces, as in {@code ticket:{id}}.
 *
 * @param literals the texts before, between and after the columns
 */
record KeyTemplate(String spelling, List<String> literals, List<String> columns)
    implements Serializable {
  private static final Pattern TOKEN = Pattern.compile("\\{\\{|}}|\\{([^{}]+)}|[^{}]+");

  /** No text in PostgreSQL can hold this character. */
  private static final String NULL = "\0";

  static KeyTemplate from(Settings settings) {
    String spelling = settings.requiredText("key");
    List<String> literals = new ArrayList<>();
    List<String> columns = new ArrayList<>();
    StringBuilder literal = new StringBuilder();
    Matcher token = TOKEN.matcher(spelling);
    for (int at = 0; at < spelling.length(); at = token.end()) {
      if (!token.region(at, spelling.length()).lookingAt()) {
        throw settings.error(
            "key",
            "has a brace without its pair",
            "write a column as {name}, and a brace itself as {{ or }}");
      }
      if (token.group(1) == null) {
        literal.append(token.group().replace("{{", "{").replace("}}", "}"));
        continue;
      }
      if (!columns.isEmpty() && (literal.isEmpty() || literal.charAt(0) == '\\')) {
        throw settings.error(
            "key",
            "has no separator before " + token.group(),
            "put a character such as : between two columns");
      }
      literals.add(literal.toString());
      literal.setLength(0);
      columns.add(token.group(1));
    }
    literals.add(literal.toString());
    if (spelling.startsWith(RedisServer.OWN_PREFIX)) {
      throw settings.error(
          "key",
          "starts with " + RedisServer.OWN_PREFIX,
          "use another prefix; sinks keep their positions there");
    }
    return new KeyTemplate(spelling, literals, columns);
  }

  /** What every key starts with. */
  String prefix() {
    return literals.get(0);
  }

  /**
   * A name that all templates share which make the same keys, whatever their columns. Only a hash
   * tag has braces in it.
   */
  String name() {
    return String.join("<>", literals);
  }

  Optional<Problem> misfit(ResultSchema schema) {
    for (String column : columns) {
      if (!schema.names().contains(column)) {
        return Optional.of(
            Problem.of(
                "the key " + spelling + " names the column " + column + ", which the query lacks",
                Spelling.suggest(column, schema.names())));
      }
    }
    return schema.keyNames().stream()
        .filter(column -> !columns.contains(column))
        .findFirst()
        .map(
            column ->
                Problem.of(
                    "the key "
                        + spelling
                        + " lacks the query's key column "
                        + column
                        + ", so two rows could share it",
                    "add {" + column + "} to it, or change the query's key"));
  }

  /**
   * In each value but the last, the separator that follows it is escaped. Otherwise the values
   * {@code a:b} and {@code c} would have the key of {@code a} and {@code b:c}.
   */
  String expand(ResultSchema schema, Row row) {
    StringBuilder key = new StringBuilder(prefix());
    for (int i = 0; i < columns.size(); i++) {
      String value =
          Objects.requireNonNullElse(
              KeyJson.text(schema, row, schema.names().indexOf(columns.get(i))), NULL);
      String after = literals.get(i + 1);
      if (i + 1 < columns.size()) {
        String separator = Character.toString(after.codePointAt(0));
        value = value.replace("\\", "\\\\").replace(separator, "\\" + separator);
      }
      key.append(value).append(after);
    }
    return key.toString();
  }
}
