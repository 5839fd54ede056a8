package dev.deltagate.sink.webhook;

import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.delta.Deltas;
import dev.deltagate.sink.JsonBytes;
import dev.deltagate.sink.RecordWriter;
import dev.deltagate.sink.Retries;
import dev.deltagate.sink.Sender;
import dev.deltagate.sink.SinkQuery;
import java.io.IOException;
import java.util.List;
import org.apache.commons.codec.digest.DigestUtils;

/** Cuts deltas into requests. No request holds records of two batches. */
final class WebhookWriter implements Sender {
  private final WebhookSink sink;
  private final SinkQuery sinkQuery;
  private final RecordWriter writer;
  private final WebhookClient client;

  WebhookWriter(WebhookSink sink, SinkQuery sinkQuery, Retries retries) {
    this.sink = sink;
    this.sinkQuery = sinkQuery;
    this.writer = new RecordWriter(sinkQuery);
    this.client = new WebhookClient(sink, sinkQuery.subject(sink.identity()), retries);
  }

  @Override
  public void write(Deltas deltas) throws IOException, InterruptedException {
    for (Delta delta : deltas.items()) {
      List<RecordWriter.JsonRecord> records = writer.records(delta);
      int start = 0;
      long sizeBytes = 0;
      for (int end = 0; end < records.size(); end++) {
        int length = records.get(end).json().length + 1;
        if (end > start
            && (end - start == sink.maxRecords() || sizeBytes + length > sink.maxBytes())) {
          post(delta, records.subList(start, end));
          start = end;
          sizeBytes = 0;
        }
        sizeBytes += length;
      }
      if (start < records.size()) {
        post(delta, records.subList(start, records.size()));
      }
    }
  }

  private void post(Delta delta, List<RecordWriter.JsonRecord> records)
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
            last.id());
    client.deliver(
        "msg_" + DigestUtils.sha256Hex(extent).substring(0, 32), records.get(0).id(), body);
  }
}
