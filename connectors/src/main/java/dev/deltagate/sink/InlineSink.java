package dev.deltagate.sink;

import dev.deltagate.model.delta.Deltas;
import java.io.IOException;
import java.io.InterruptedIOException;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.metrics.SimpleCounter;

/** Runs a sink that does not call out on a Flink task's thread, so checkpoints wait for it. */
public record InlineSink(SendingSink sink, SinkQuery sinkQuery) implements Sink<Deltas> {

  @Override
  public SinkWriter<Deltas> createWriter(WriterInitContext context) throws IOException {
    SinkHealth health = SinkHealth.of(sinkQuery, sink.identity());
    try {
      return new Writer(
          sink.open(
              sinkQuery, "", new Retries(sinkQuery, sink.identity(), health, new SimpleCounter())));
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException("the job was cancelled");
    }
  }

  private record Writer(Sender sender) implements SinkWriter<Deltas> {
    @Override
    public void write(Deltas deltas, Context context) throws IOException, InterruptedException {
      sender.write(deltas);
    }

    @Override
    public void flush(boolean endOfInput) throws IOException, InterruptedException {
      sender.flush();
    }

    @Override
    public void close() throws IOException {
      sender.close();
    }
  }
}
