package dev.deltagate.sink.kafka;

import dev.deltagate.delta.Position;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.value.ByteReader;
import dev.deltagate.value.ByteWriter;
import java.io.IOException;
import java.util.Objects;
import org.apache.flink.connector.kafka.sink.KafkaWriterState;
import org.apache.flink.core.io.SimpleVersionedSerialization;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.jspecify.annotations.Nullable;

/**
 * A writer's part of a checkpoint.
 *
 * @param written the position that the topic holds once the checkpoint is committed
 */
record WriterState(KafkaWriterState transactions, @Nullable Position written) {
  record Serializer(SimpleVersionedSerializer<KafkaWriterState> inner)
      implements SimpleVersionedSerializer<WriterState> {
    @Override
    public int getVersion() {
      return 1;
    }

    @Override
    public byte[] serialize(WriterState state) throws IOException {
      return new ByteWriter()
          .writeSized(
              SimpleVersionedSerialization.writeVersionAndSerialize(inner, state.transactions))
          .writeString(Objects.toString(state.written, ""))
          .toArray();
    }

    @Override
    public WriterState deserialize(int version, byte[] bytes) throws IOException {
      if (version != getVersion()) {
        throw DeltagateException.refused(
            "a Kafka sink's state has format " + version,
            "run the version of Deltagate that wrote it, or a later one");
      }
      ByteReader in = new ByteReader(bytes);
      KafkaWriterState transactions =
          SimpleVersionedSerialization.readVersionAndDeSerialize(inner, in.readSized());
      String written = in.readString();
      return new WriterState(transactions, written.isEmpty() ? null : Position.parse(written));
    }
  }
}
