package dev.deltagate.sink.webhook;

import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.delta.Deltas;
import dev.deltagate.model.value.Json;
import dev.deltagate.sink.RecordWriter;
import dev.deltagate.sink.SinkQuery;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.List;
import org.apache.commons.codec.digest.DigestUtils;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.metrics.Counter;

/** Cuts deltas into requests. No request holds records of two batches. */
final class WebhookWriter implements SinkWriter<Deltas> {
  private final WebhookSink sink;
  private final SinkQuery sinkQuery;
  private final RecordWriter writer;
  private final WebhookClient courier;

  WebhookWriter(WebhookSink sink, SinkQuery sinkQuery, Counter retries) {
    this.sink = sink;
    this.sinkQuery = sinkQuery;
    this.writer = new RecordWriter(sinkQuery);
    this.courier =
        new WebhookClient(
            sink, "query " + sinkQuery.query() + ", sink " + sink.identity(), retries);
  }

  @Override
  public void write(Deltas deltas, Context context) throws IOException, InterruptedException {
    for (Delta delta : deltas.items()) {
      List<RecordWriter.Spelled> records = writer.records(delta);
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

  private void post(Delta delta, List<RecordWriter.Spelled> records) throws InterruptedException {
    RecordWriter.Spelled last = records.get(records.size() - 1);
    ByteWriter body = new ByteWriter(1024);
    String head =
        "{\"type\":\"deltagate.%s\",\"pipeline\":%s,\"query\":%s,\"batch\":%s,\"last\":%s,\"records\":"
            .formatted(
                delta instanceof Delta.Part ? "batch" : last.type(),
                new Json.Text(sinkQuery.pipeline()),
                new Json.Text(sinkQuery.query()),
                new Json.Text(delta.stamp().id()),
                last.event() == null);
    body.write(head.getBytes(StandardCharsets.UTF_8));
    char separator = '[';
    for (RecordWriter.Spelled record : records) {
      body.writeByte(separator).write(record.json());
      separator = ',';
    }
    body.writeByte(']').writeByte('}');
    String extent =
        String.join(
            "\n",
            sinkQuery.pipeline(),
            sinkQuery.query(),
            delta.stamp().position().version(),
            records.get(0).id(),
            last.id());
    courier.deliver("msg_" + DigestUtils.sha256Hex(extent).substring(0, 32), body.toArray());
  }

  /** Every request has been accepted by the time {@link #write} returns. */
  @Override
  public void flush(boolean endOfInput) {}

  @Override
  public void close() {}
}
