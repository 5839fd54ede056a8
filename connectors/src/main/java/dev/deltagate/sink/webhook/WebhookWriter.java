package dev.deltagate.sink.webhook;

import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.delta.Deltas;
import dev.deltagate.sink.Bisection;
import dev.deltagate.sink.DeadLetters;
import dev.deltagate.sink.JsonBytes;
import dev.deltagate.sink.RecordWriter;
import dev.deltagate.sink.Retries;
import dev.deltagate.sink.Sender;
import dev.deltagate.sink.SinkQuery;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.apache.commons.codec.digest.DigestUtils;

/** Cuts deltas into requests. No request holds records of two batches. */
final class WebhookWriter implements Sender {
  private final WebhookSink sink;
  private final SinkQuery sinkQuery;
  private final RecordWriter writer;
  private final WebhookClient client;
  private final DeadLetters deadLetters;

  WebhookWriter(WebhookSink sink, SinkQuery sinkQuery, Retries retries, DeadLetters deadLetters) {
    this.deadLetters = deadLetters;
    this.sink = sink;
    this.sinkQuery = sinkQuery;
    this.writer = new RecordWriter(sinkQuery);
    this.client = new WebhookClient(sink, sinkQuery.subject(sink.identity()), retries);
  }

  @Override
  public void write(Deltas deltas) throws IOException, InterruptedException {
    for (Delta delta : deltas.items()) {
      deadLetters.supersede(delta);
      List<RecordWriter.JsonRecord> records = writer.records(delta);
      int start = 0;
      long sizeBytes = 0;
      for (int end = 0; end < records.size(); end++) {
        int length = records.get(end).json().length + 1;
        if (end > start
            && (end - start == sink.maxRecords() || sizeBytes + length > sink.maxBytes())) {
          send(delta, records, start, end);
          start = end;
          sizeBytes = 0;
        }
        sizeBytes += length;
      }
      if (start < records.size()) {
        send(delta, records, start, records.size());
      }
    }
  }

  private void send(Delta delta, List<RecordWriter.JsonRecord> records, int start, int end)
      throws IOException, InterruptedException {
    for (Bisection.Rejected<Integer> rejected :
        Bisection.<Integer, InterruptedException>send(
            IntStream.range(start, end).boxed().toList(),
            some -> post(delta, some.stream().map(records::get).toList(), false))) {
      deadLetters.reject(delta, rejected.item(), rejected.reason());
    }
  }

  @Override
  public void redeliver(Delta.Part letter) throws IOException, InterruptedException {
    Optional<String> reason = post(letter, writer.records(letter), true);
    if (reason.isPresent()) {
      deadLetters.reject(letter, 0, reason.get());
    }
  }

  @Override
  public String flush() throws IOException {
    deadLetters.sync();
    return "";
  }

  /** Returns why the records were rejected for good, if they were. */
  private Optional<String> post(
      Delta delta, List<RecordWriter.JsonRecord> records, boolean redelivery)
      throws InterruptedException {
    RecordWriter.JsonRecord last = records.get(records.size() - 1);
    byte[] body =
        JsonBytes.of(
            json -> {
              json.writeStartObject();
              json.writeStringField(
                  "type", "deltagate." + (delta instanceof Delta.Part ? "batch" : last.type()));
              json.writeStringField("pipeline", sinkQuery.pipeline());
              json.writeStringField("query", sinkQuery.query());
              json.writeStringField("batch", delta.stamp().id());
              json.writeBooleanField("last", last.event() == null);
              if (redelivery) {
                json.writeBooleanField("redelivery", true);
              }
              json.writeArrayFieldStart("records");
              for (RecordWriter.JsonRecord record : records) {
                JsonBytes.embed(json, record.json());
              }
              json.writeEndArray();
              json.writeEndObject();
            });
    String extent =
        String.join(
            "\n",
            sinkQuery.pipeline(),
            sinkQuery.query(),
            delta.stamp().position().version(),
            records.get(0).id(),
            last.id() + (redelivery ? "\nredelivery" : ""));
    return client.deliver(
        "msg_" + DigestUtils.sha256Hex(extent).substring(0, 32),
        records.get(0).id(),
        body,
        deadLetters.isEnabled());
  }
}
