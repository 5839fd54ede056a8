package dev.deltagate.source.debezium.input;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.cfg.JsonNodeFeature;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.MissingNode;
import dev.deltagate.problem.DeltagateException;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.LongConsumer;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * One of Debezium's events: a change to a row, or the END of a transaction.
 *
 * @param where its topic and offset, or file and line
 * @param schema the payload's schema; missing if there was no wrapper
 * @param key the message's key, not yet parsed, if it is known
 * @param changesKey whether the message's headers say that it is the delete in a change of key
 * @param xid the id of its transaction; 0 for a snapshot's row
 */
public record Envelope(
    String where,
    JsonNode payload,
    JsonNode schema,
    Supplier<JsonNode> key,
    boolean changesKey,
    long xid) {
  /** For readers that have no use for BEGIN records. */
  static final LongConsumer IGNORE_BEGIN = xid -> {};

  private static final Pattern VERSION = Pattern.compile("(\\d{1,4})\\.(\\d{1,4})\\..*");

  private static final ObjectMapper JSON =
      JsonMapper.builder(
              JsonFactory.builder()
                  .streamReadConstraints(
                      StreamReadConstraints.builder()
                          .maxStringLength(Integer.MAX_VALUE)
                          .maxNumberLength(150_000)
                          .build())
                  .build())
          .enable(
              DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS,
              DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
          .disable(JsonNodeFeature.STRIP_TRAILING_BIGDECIMAL_ZEROES)
          .build();

  private static final Pattern TRANSACTION_ID = Pattern.compile("(\\d{1,18})(?::(-?\\d{1,20}))?");

  /**
   * Reads a Kafka message's value. Empty for what says nothing about rows: BEGIN, heartbeats.
   *
   * @param begun is given the transaction id of a BEGIN
   */
  static Optional<Envelope> ofMessage(
      String where,
      Supplier<JsonNode> key,
      JsonNode value,
      boolean changesKey,
      LongConsumer begun) {
    JsonNode payload = unwrap(value);
    if (payload.isNull()
        || payload.isMissingNode()
        || isNotification(payload)
        || (payload.size() == 1 && payload.has("ts_ms"))) {
      return Optional.empty();
    }
    Envelope envelope =
        new Envelope(where, payload, value.path("schema"), () -> unwrap(key.get()), changesKey, 0);
    if (payload.path("status").asText().equals("BEGIN")) {
      begun.accept(envelope.parseXid());
      return Optional.empty();
    }
    if (envelope.operation() == 'm') {
      return Optional.empty();
    }
    envelope.validate();
    long xid = envelope.operation() == 'r' ? 0 : envelope.parseXid();
    return Optional.of(
        new Envelope(where, payload, envelope.schema, envelope.key, changesKey, xid));
  }

  /** Reads a line: a message's value, or an object with its {@code key} and {@code value}. */
  static Optional<Envelope> ofLine(String where, byte[] line, LongConsumer begun) {
    JsonNode root = parse(where, line);
    Supplier<JsonNode> key =
        isWrapped(root) ? () -> embedded(where, root.path("key")) : MissingNode::getInstance;
    return ofMessage(where, key, valueOf(where, root), false, begun);
  }

  /** The payload of a line, if that is one of Debezium's notifications. */
  static Optional<JsonNode> notificationOfLine(String where, byte[] line) {
    return notification(valueOf(where, parse(where, line)));
  }

  /** The payload of a message's value, if that is one of Debezium's notifications. */
  static Optional<JsonNode> notification(JsonNode value) {
    return Optional.of(unwrap(value)).filter(Envelope::isNotification);
  }

  private static boolean isNotification(JsonNode payload) {
    return payload.has("aggregate_type") && payload.has("additional_data");
  }

  private static boolean isWrapped(JsonNode line) {
    return line.has("value") || (line.has("topic") && line.has("payload"));
  }

  private static JsonNode valueOf(String where, JsonNode line) {
    return isWrapped(line)
        ? embedded(where, line.has("value") ? line.path("value") : line.path("payload"))
        : line;
  }

  /** Whether it is a transaction's change, rather than a snapshot's row or an END. */
  public boolean isWrite() {
    return !isEnd() && operation() != 'r';
  }

  /** Whether it is about one row, unlike an END or a TRUNCATE. */
  public boolean hasRow() {
    return !isEnd() && operation() != 't';
  }

  /** Whether its row has the three columns of Debezium's signal table: id, type and data. */
  public boolean mayBeSignal() {
    return hasRow()
        && payload.path(operation() == 'd' ? "before" : "after").size() == 3
        && signalColumn(1).matches("(execute|stop|pause|resume)-snapshot|snapshot-window-.*|log");
  }

  /** The data of an {@code execute-snapshot} signal, if the event is one. */
  public Optional<String> snapshotRequest() {
    return operation() == 'c' && mayBeSignal() && signalColumn(1).equals("execute-snapshot")
        ? Optional.of(signalColumn(2))
        : Optional.empty();
  }

  private String signalColumn(int position) {
    return payload.path(operation() == 'd' ? "before" : "after").properties().stream()
        .skip(position)
        .map(column -> column.getValue().asText())
        .findFirst()
        .orElse("");
  }

  private void validate() {
    if (!isEnd()) {
      if ("crudt".indexOf(operation()) < 0
          || !source().path("table").isTextual()
          || !source().path("schema").isTextual()) {
        throw malformed("it is not a change event of Debezium's PostgreSQL connector");
      }
      lsn();
    }
  }

  private static JsonNode unwrap(JsonNode node) {
    return node.has("payload") && node.has("schema") ? node.path("payload") : node;
  }

  private static JsonNode embedded(String where, JsonNode node) {
    return node.isTextual() ? parse(where, node.asText().getBytes(StandardCharsets.UTF_8)) : node;
  }

  /** Whether a line that lacks its line break is nevertheless a complete JSON object. */
  static boolean isJson(byte[] line) {
    try {
      return JSON.readTree(line).isObject();
    } catch (IOException e) {
      return false;
    }
  }

  static JsonNode parse(String where, byte[] json) {
    try {
      return JSON.readTree(json);
    } catch (IOException e) {
      throw malformed(where, "it is not JSON");
    }
  }

  public boolean isEnd() {
    return payload.path("status").asText().equals("END");
  }

  /** Debezium's {@code op}: c, r, u, d or t. */
  public char operation() {
    String op = payload.path("op").asText();
    return op.length() == 1 ? op.charAt(0) : '?';
  }

  public JsonNode source() {
    return payload.path("source");
  }

  /** The schema and table, as an END lists them. */
  public String collection() {
    return source().path("schema").asText() + "." + source().path("table").asText();
  }

  public boolean endsSnapshot() {
    return operation() == 'r' && source().path("snapshot").asText().equals("last");
  }

  /** Whether no row of its table follows it in its snapshot. */
  public boolean endsTable() {
    return operation() == 'r' && source().path("snapshot").asText().startsWith("last");
  }

  /** Whether it is marked as its table's first row in a snapshot. An only row may not be. */
  public boolean beginsTable() {
    return operation() == 'r' && source().path("snapshot").asText().startsWith("first");
  }

  public boolean isIncremental() {
    return operation() == 'r' && source().path("snapshot").asText().equals("incremental");
  }

  /**
   * Whether it is evidently a row of a snapshot that Debezium took while it was streaming. Before
   * version 3, the rows of a blocking snapshot do not show that.
   */
  public boolean isAdHoc() {
    return isIncremental() || (operation() == 'r' && previousCommit() != 0);
  }

  /**
   * When a row's snapshot began, by Debezium's clock, or 0. Only the versions that have blocking
   * snapshots are relied on to give all the rows of a table the same time.
   */
  public long snapshotBeganMicros() {
    return source().has("version") && !isOlderThan(2, 4) ? commitMicros() : 0;
  }

  /**
   * A change's own position, which says nothing about the order of commits. An incremental
   * snapshot's row has none, and is given the end of the transaction before it.
   */
  public long lsn() {
    if (isIncremental()) {
      return previousCommit();
    }
    JsonNode lsn = source().path("lsn");
    if (lsn.isMissingNode() || lsn.isNull()) {
      throw malformed("it has no source.lsn");
    }
    return position(lsn.asText());
  }

  private long parseXid() {
    return Long.parseLong(transactionId().group(1));
  }

  /** An END's LSN. Debezium 1.9 leaves it out. */
  public OptionalLong endLsn() {
    String lsn = transactionId().group(2);
    return lsn == null ? OptionalLong.empty() : OptionalLong.of(position(lsn));
  }

  /** The end LSN of the transaction before a change's own, or 0 if Debezium did not know it. */
  public long previousCommit() {
    JsonNode first = embedded(where, source().path("sequence")).path(0);
    return first.isMissingNode() || first.isNull() ? 0 : position(first.asText());
  }

  /**
   * The cursor of this change's transaction when its END has no LSN: one past the end of the
   * transaction before, or else one past the change itself.
   */
  public long fallbackCursor() {
    return (previousCommit() != 0 ? previousCommit() : lsn()) + 1;
  }

  /** A change's number among those of its table and transaction, from 1. */
  public long order() {
    return count(payload.path("transaction"), "data_collection_order");
  }

  /** How many changes each table has in an END's transaction. */
  public Map<String, Long> counts() {
    Map<String, Long> counts = new LinkedHashMap<>();
    for (JsonNode entry : payload.path("data_collections")) {
      counts.merge(entry.path("data_collection").asText(), count(entry, "event_count"), Long::sum);
    }
    if (counts.values().stream().mapToLong(Long::longValue).sum()
        != count(payload, "event_count")) {
      throw malformed("its data_collections do not add up to its event_count");
    }
    return counts;
  }

  /** When the transaction committed, as exactly as this event says. */
  public long commitMicros() {
    JsonNode holder = isEnd() ? payload : source();
    return holder.path("ts_us").asLong(1000 * holder.path("ts_ms").asLong());
  }

  /** When Debezium made the event, by its own clock and rounded up; 0 if it does not say. */
  public long processedMicros() {
    return payload.has("ts_ms")
        ? payload.path("ts_us").asLong(1000 * payload.path("ts_ms").asLong() + 999)
        : 0;
  }

  /** Whether the event names the Debezium that wrote it, and that is older than this release. */
  public boolean isOlderThan(int major, int minor) {
    Matcher version = VERSION.matcher(source().path("version").asText());
    if (!version.matches()) {
      return false;
    }
    int own = Integer.parseInt(version.group(1));
    return own < major || (own == major && Integer.parseInt(version.group(2)) < minor);
  }

  public DeltagateException malformed(String why) {
    return malformed(where, why);
  }

  private static DeltagateException malformed(String where, String why) {
    return DeltagateException.failed(
        "the event at " + where + " cannot be used: " + why,
        "Debezium must write whole envelopes with JsonConverter or AvroConverter, and no transformation");
  }

  private long count(JsonNode holder, String field) {
    JsonNode count = holder.path(field);
    if (!count.isIntegralNumber() || !count.canConvertToLong() || count.asLong() < 0) {
      throw malformed("it has no " + field);
    }
    return count.asLong();
  }

  private Matcher transactionId() {
    JsonNode holder = payload.has("status") ? payload : payload.path("transaction");
    if (!holder.isObject()) {
      throw DeltagateException.refused(
          "the event at "
              + where
              + " has no transaction metadata, so transactions cannot be rebuilt",
          "set provide.transaction.metadata=true on the Debezium connector, and take a new snapshot");
    }
    Matcher id = TRANSACTION_ID.matcher(holder.path("id").asText());
    if (!id.matches()) {
      throw malformed("its transaction id is \"" + holder.path("id").asText() + "\"");
    }
    return id;
  }

  /** Debezium writes an LSN as a signed long. */
  private long position(String text) {
    try {
      return text.startsWith("-") ? Long.parseLong(text) : Long.parseUnsignedLong(text);
    } catch (NumberFormatException e) {
      throw malformed("\"" + text + "\" is not an LSN");
    }
  }
}
