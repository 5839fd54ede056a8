package dev.deltagate.source.debezium;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Map;
import java.util.stream.Collectors;

/** Prints an hstore as PostgreSQL does, from either of Debezium's encodings. */
final class Hstores {
  private static final ObjectMapper JSON = new ObjectMapper();

  /** The server keeps keys by their length in bytes, and then by their bytes. */
  private static final Comparator<String> KEY_ORDER =
      Comparator.comparing(
          key -> key.getBytes(StandardCharsets.UTF_8),
          Comparator.<byte[]>comparingInt(bytes -> bytes.length)
              .thenComparing(Arrays::compareUnsigned));

  private Hstores() {}

  /** Takes an object, or a string that holds one. */
  static String text(JsonNode node) {
    JsonNode object;
    try {
      object = node.isTextual() ? JSON.readTree(node.textValue()) : node;
    } catch (JsonProcessingException e) {
      throw new IllegalArgumentException(e);
    }
    if (!object.isObject()) {
      throw new IllegalArgumentException();
    }
    return object.properties().stream()
        .sorted(Map.Entry.comparingByKey(KEY_ORDER))
        .map(
            pair ->
                quote(pair.getKey())
                    + "=>"
                    + (pair.getValue().isNull() ? "NULL" : quote(pair.getValue().asText())))
        .collect(Collectors.joining(", "));
  }

  private static String quote(String text) {
    return '"' + text.replace("\\", "\\\\").replace("\"", "\\\"") + '"';
  }
}
