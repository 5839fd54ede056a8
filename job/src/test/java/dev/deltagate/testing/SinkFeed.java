package dev.deltagate.testing;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.deltagate.config.ConnectorTypes;
import dev.deltagate.config.QueryDefinition;
import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.model.cursor.Transaction;
import dev.deltagate.model.delta.Cause;
import dev.deltagate.model.delta.Checksum;
import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.delta.Deltas;
import dev.deltagate.model.delta.Event;
import dev.deltagate.model.delta.Position;
import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.model.delta.Stamp;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import dev.deltagate.settings.Settings;
import dev.deltagate.sink.DeadLetters;
import dev.deltagate.sink.RecordWriter;
import dev.deltagate.sink.Retries;
import dev.deltagate.sink.Sender;
import dev.deltagate.sink.SendingSink;
import dev.deltagate.sink.SinkQuery;
import dev.deltagate.sink.deadletter.DeadLetterFolder;
import dev.deltagate.sink.deadletter.DeadLetterStore;
import dev.deltagate.sink.deadletter.Redelivery;
import dev.deltagate.sink.deadletter.RedeliveryRequest;
import dev.deltagate.sink.rows.RowStore;
import dev.deltagate.sink.rows.RowStoreSink;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.commons.io.IOUtils;

/**
 * Makes a query's deltas by hand, and gives them to a sink as its spool would. The query's columns
 * are {@code id}, a text that is its key, and {@code doc}, a jsonb.
 */
public final class SinkFeed implements AutoCloseable {
  public static final ResultSchema SCHEMA =
      new ResultSchema(
          List.of("id", "doc"), List.of(SqlType.TEXT, SqlType.JSONB), List.of(0), true);

  private final SendingSink sink;
  private final SinkQuery sinkQuery;
  private final DeadLetterFolder folder;
  private final boolean keepsLetters;
  private final Map<String, Row> rows = new HashMap<>();
  private Position at = new Position(Cursors.NONE, 0, "v1");
  private String state = "";
  private DeadLetterStore letters;
  private Sender sender;

  /** {@code yaml} is the sink's mapping. Dead letters go to the folder that it names. */
  public SinkFeed(Path folder, String yaml) {
    this(folder, yaml, "q");
  }

  public SinkFeed(Path folder, String yaml, String query) {
    QueryDefinition.Destination destination = ConnectorTypes.sink(Settings.parse(yaml, folder));
    this.sink = (SendingSink) destination.sink();
    this.sinkQuery = new SinkQuery("p", query, SCHEMA);
    this.keepsLetters = destination.deadLetterPath() != null;
    this.folder =
        new DeadLetterFolder(String.valueOf(destination.deadLetterPath()), "p", query, "sink 1");
  }

  public SendingSink sink() {
    return sink;
  }

  public SinkQuery sinkQuery() {
    return sinkQuery;
  }

  public RowStore connect() throws IOException {
    return ((RowStoreSink) sink).connect(Retries.limited(sinkQuery, ""));
  }

  /** Throws the problems that {@code check} would report. */
  public void check() {
    assertThat(sink.check(sinkQuery)).isEmpty();
  }

  /** The first batch. Each pair of arguments is an id and its document. */
  public Delta.Part snapshot(String... pairs) {
    return whole(Cause.SNAPSHOT, at.epoch(), pairs);
  }

  public Delta.Part resend(String... pairs) {
    return whole(Cause.RESEND, at.epoch() + 1, pairs);
  }

  private Delta.Part whole(Cause cause, long epoch, String... pairs) {
    rows.clear();
    return batch(cause, Cursors.NONE, epoch, pairs);
  }

  /** The next transaction's batch. A null document removes its row. */
  public Delta.Part change(String... pairs) {
    return batch(Cause.TRANSACTION, at.cursors(), at.epoch(), pairs);
  }

  private Delta.Part batch(Cause cause, Cursors since, long epoch, String... pairs) {
    List<Event> events = new ArrayList<>();
    for (int i = 0; i < pairs.length; i += 2) {
      String id = pairs[i];
      Row row =
          pairs[i + 1] == null
              ? null
              : Row.of(id == null ? Value.NULL : Value.of(id), Value.of(pairs[i + 1]));
      Row before = row == null ? rows.remove(id) : rows.put(id, row);
      events.add(
          row == null
              ? Event.exit(before)
              : before == null ? Event.enter(row) : Event.update(before, row));
    }
    Checksum before = at.checksum();
    Cursors cursors = Cursors.of("db", at.cursors().find("db").orElse(0) + 16);
    at = new Position(cursors, 0, "v1", epoch, new Checksum(rows.hashCode() * 2 + 1, 0));
    Transaction transaction = cause == Cause.TRANSACTION ? new Transaction(1, 1, 1) : null;
    return new Delta.Part(
        new Stamp(at, "db", since, before, Cursors.NONE),
        cause,
        transaction,
        null,
        0,
        events,
        true);
  }

  /** What the sink gets before a checkpoint. */
  public Delta.Check checkpoint() {
    return new Delta.Check(new Stamp(at, null, at.cursors(), at.checksum(), Cursors.NONE));
  }

  /** One part of a batch, with the events from {@code start} to {@code end}. */
  public static Delta.Part part(Delta.Part batch, int start, int end) {
    return new Delta.Part(
        batch.stamp(),
        batch.cause(),
        batch.transaction(),
        null,
        start,
        batch.events().subList(start, end),
        end == batch.events().size());
  }

  /** The result after the last batch that was made, in {@link Transcript#canonical} form. */
  public List<String> result() throws IOException {
    RecordWriter writer = new RecordWriter(sinkQuery);
    Delta.Part any =
        new Delta.Part(checkpoint().stamp(), Cause.SNAPSHOT, null, null, 0, List.of(), true);
    List<String> result = new ArrayList<>();
    for (Row row : rows.values()) {
      result.add(
          Transcript.canonical(
              Transcript.parse(new String(writer.row(any, row, false), StandardCharsets.UTF_8))));
    }
    return Transcript.sorted(result);
  }

  public Sender sender() throws IOException, InterruptedException {
    if (sender == null) {
      if (keepsLetters) {
        letters = DeadLetterStore.tryOpen(folder).orElseThrow();
        letters.resume(sink.position(sinkQuery));
      }
      sender =
          sink.open(
              sinkQuery,
              state,
              Retries.limited(sinkQuery, sink.identity()),
              keepsLetters ? letters.of(sinkQuery) : DeadLetters.NONE);
    }
    return sender;
  }

  /** Writes deltas without flushing them. */
  public void write(Delta... deltas) throws IOException, InterruptedException {
    for (Delta delta : deltas) {
      Sender open = sender();
      if (keepsLetters) {
        letters.offer(delta.stamp().position());
      }
      open.write(new Deltas(List.of(delta)));
    }
  }

  /** Writes deltas and flushes them. */
  public void send(Delta... deltas) throws IOException, InterruptedException {
    write(deltas);
    state = sender.flush();
    if (keepsLetters) {
      letters.flushed(deltas[deltas.length - 1].stamp().position());
    }
  }

  /** As if the state had been restored from before the first flush. */
  public void forgetState() throws IOException {
    close();
    state = "";
  }

  /** Sends the dead letters again, as the command does when no run is alive. */
  public Redelivery.Report redeliver() throws IOException, InterruptedException {
    close();
    return RedeliveryRequest.submit(folder, sink);
  }

  public DeadLetterFolder.Counts counts() {
    return folder.counts();
  }

  /** The lines of a dead-letter folder, as a user reads them. */
  public static List<JsonNode> deadLetters(Path folder) throws IOException {
    List<JsonNode> lines = new ArrayList<>();
    try (Stream<Path> files = Files.isDirectory(folder) ? Files.list(folder) : Stream.empty()) {
      for (Path file : files.filter(each -> each.toString().endsWith(".jsonl")).sorted().toList()) {
        Files.readAllLines(file).forEach(line -> lines.add(Transcript.parse(line)));
      }
    }
    return lines;
  }

  /** Ends the sender without a flush, as a kill would. The next delta opens another. */
  @Override
  public void close() throws IOException {
    IOUtils.close(sender, letters);
    sender = null;
    letters = null;
  }
}
