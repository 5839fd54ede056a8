package dev.deltagate.sink;

import dev.deltagate.model.delta.Deltas;
import org.apache.flink.api.connector.sink2.Sink;

/** A sink that commits with Flink's checkpoints, and so is a Flink sink. */
public interface OperatorSink extends SinkSpec {
  Sink<Deltas> create(SinkQuery sinkQuery);
}
