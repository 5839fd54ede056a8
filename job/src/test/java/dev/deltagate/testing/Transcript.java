package dev.deltagate.testing;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** A query's records, as a consumer reads them. */
public final class Transcript {
  private static final ObjectMapper JSON =
      new ObjectMapper().enable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS);

  /** One batch; rows are in {@link #canonical} form. */
  public record Received(
      JsonNode commit, List<JsonNode> events, List<String> removed, List<String> added) {
    public String cause() {
      return commit.get("cause").asText();
    }

    public String cursor() {
      return commit.get("cursor").asText();
    }

    /** Applies the batch to rows that must hold all that it removes. */
    public void applyTo(List<String> rows) {
      if (cause().equals("resend")) {
        rows.clear();
      }
      for (JsonNode event : events) {
        String type = event.get("type").asText();
        if (!type.equals("enter")) {
          String row = canonical(event.get(type.equals("exit") ? "value" : "previousValue"));
          assertThat(rows.remove(row))
              .as("%s left at %s, and had not entered", row, commit.get("cursors"))
              .isTrue();
        }
        if (!type.equals("exit")) {
          rows.add(canonical(event.get("value")));
        }
      }
    }
  }

  private final List<Received> batches = new ArrayList<>();

  /** Insists on unique ids and whole batches. */
  public Transcript(List<JsonNode> records) {
    assertThat(records.stream().map(record -> record.get("id").asText()).distinct().count())
        .as("distinct ids")
        .isEqualTo(records.size());
    List<JsonNode> events = new ArrayList<>();
    for (JsonNode record : records) {
      if (record.has("value")) {
        events.add(record);
      } else if (record.get("type").asText().equals("commit")) {
        assertThat(record.get("events").asInt()).isEqualTo(events.size());
        batches.add(batch(record, List.copyOf(events)));
        events.clear();
      }
    }
    assertThat(events).as("events without a commit").isEmpty();
  }

  private static Received batch(JsonNode commit, List<JsonNode> events) {
    List<String> removed = new ArrayList<>();
    List<String> added = new ArrayList<>();
    for (JsonNode event : events) {
      assertThat(event.get("cursors")).isEqualTo(commit.get("cursors"));
      // Format 1 wrote events without one.
      assertThat(event.path("cause").asText(commit.get("cause").asText()))
          .isEqualTo(commit.get("cause").asText());
      (event.get("type").asText().equals("exit") ? removed : added)
          .add(canonical(event.get("value")));
      if (event.has("previousValue")) {
        removed.add(canonical(event.get("previousValue")));
      }
    }
    return new Received(commit, events, removed, added);
  }

  public List<Received> batches() {
    return batches;
  }

  public List<String> causes() {
    return batches.stream().map(Received::cause).toList();
  }

  /** Insists that a consumer of every batch now has what the database answers. */
  public void assertEndsAt(TestDatabase database, String sql) {
    assertThat(rows()).isEqualTo(answer(database, sql));
  }

  /** What a consumer of every batch has, in canonical form and order. */
  public List<String> rows() {
    List<String> rows = new ArrayList<>();
    batches.forEach(batch -> batch.applyTo(rows));
    return sorted(rows);
  }

  /**
   * What a consumer keeps of an at-least-once sink: each whole batch once. A repeat must be
   * identical.
   */
  public static Transcript withoutRepeats(List<JsonNode> records) {
    Map<String, JsonNode> byId = new LinkedHashMap<>();
    for (JsonNode record : records) {
      assertThat(record).isEqualTo(byId.computeIfAbsent(record.get("id").asText(), id -> record));
    }
    return new Transcript(
        byId.values().stream()
            .filter(
                record ->
                    !record.has("value")
                        || byId.containsKey(
                            record.get("id").asText().replaceFirst("\\d+$", "commit")))
            .toList());
  }

  /** The database's answer, in canonical form and order. */
  public static List<String> answer(TestDatabase database, String sql) {
    return sorted(database.rows(sql).stream().map(row -> canonical(parse(row))).toList());
  }

  public static List<String> sorted(List<String> rows) {
    return rows.stream().sorted().toList();
  }

  public static JsonNode parse(String json) {
    try {
      return JSON.readTree(json);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** One spelling for each JSON value: keys in order, numbers by value. */
  public static String canonical(JsonNode value) {
    if (value.isObject()) {
      return value.properties().stream()
          .map(field -> field.getKey() + "=" + canonical(field.getValue()))
          .sorted()
          .collect(Collectors.joining(", ", "{", "}"));
    }
    if (value.isArray()) {
      return IntStream.range(0, value.size())
          .mapToObj(i -> canonical(value.get(i)))
          .toList()
          .toString();
    }
    return value.isNumber()
        ? value.decimalValue().stripTrailingZeros().toPlainString()
        : value.toString();
  }
}
