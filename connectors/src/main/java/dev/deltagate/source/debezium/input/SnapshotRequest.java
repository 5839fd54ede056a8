package dev.deltagate.source.debezium.input;

import com.fasterxml.jackson.databind.JsonNode;
import java.nio.charset.StandardCharsets;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.regex.PatternSyntaxException;
import org.apache.commons.lang3.stream.Streams;

/**
 * An {@code execute-snapshot} signal. One that is not JSON is passed over, as Debezium does.
 *
 * @param micros when it was sent, or when Debezium read it from the signal table
 * @param streamed whether it came through that table, which shows that Debezium was streaming then
 */
public record SnapshotRequest(long micros, JsonNode data, boolean streamed) {
  /** The request that a row of the signal table makes, if it makes one. */
  public static Optional<SnapshotRequest> of(Envelope event) {
    return event
        .snapshotRequest()
        .flatMap(data -> object(data.getBytes(StandardCharsets.UTF_8)))
        .map(data -> new SnapshotRequest(event.processedMicros(), data, true));
  }

  /** The request that a message of the signal topic makes, if it makes one. */
  static Optional<SnapshotRequest> ofMessage(long micros, byte[] message) {
    return object(message)
        .filter(signal -> signal.path("type").asText().equals("execute-snapshot"))
        .map(signal -> new SnapshotRequest(micros, signal.path("data"), false));
  }

  private static Optional<JsonNode> object(byte[] json) {
    return Optional.of(json).filter(Envelope::isJson).map(bytes -> Envelope.parse("", bytes));
  }

  public boolean isBlocking() {
    return data.path("type").asText().equalsIgnoreCase("blocking");
  }

  public boolean names(String collection) {
    return Streams.of(data.path("data-collections")).anyMatch(name -> matches(name, collection));
  }

  /** Whether it asks for only some of the table's rows. */
  public boolean filters(String collection) {
    return !data.path("additional-condition").asText().isBlank()
        || Streams.of(data.path("additional-conditions"))
            .anyMatch(condition -> matches(condition.path("data-collection"), collection));
  }

  private static boolean matches(JsonNode name, String collection) {
    String pattern = name.asText().replace("\"", "");
    try {
      return Pattern.compile(pattern, Pattern.CASE_INSENSITIVE).matcher(collection).matches();
    } catch (PatternSyntaxException e) {
      return pattern.equals(collection);
    }
  }
}
