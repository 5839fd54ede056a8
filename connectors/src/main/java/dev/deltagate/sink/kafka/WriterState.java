package dev.deltagate.sink.kafka;

import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.delta.Position;
import dev.deltagate.problem.DeltagateException;
import java.io.IOException;
import org.apache.flink.connector.kafka.sink.KafkaWriterState;
import org.apache.flink.core.io.SimpleVersionedSerialization;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.jspecify.annotations.Nullable;

/**
 * A writer's part of a checkpoint.
 *
 * @param written the last message that the topic holds once the checkpoint is committed
 * @param reached the last batch that was taken, which may have had no message
 */
record WriterState(
    KafkaWriterState transactions, @Nullable Written written, @Nullable Reached reached) {
  /** How far a topic's consumers have got. */
  record Reached(String topic, Position position) {}

  /** Format 1 has no {@code reached}, and its committer cannot tell what a transaction held. */
  boolean hasUnverifiedCommit() {
    return reached == null && !transactions.getPrecommittedTransactionalIds().isEmpty();
  }

  static DeltagateException unknownFormat(int version) {
    return DeltagateException.refused(
        "a Kafka sink's state has format " + version,
        "run the version of Deltagate that wrote it, or a later one");
  }

  /** A message that was written, and when. */
  record Written(String topic, Position position, boolean tombstone, long millis) {}

  record Serializer(SimpleVersionedSerializer<KafkaWriterState> inner)
      implements SimpleVersionedSerializer<WriterState> {
    @Override
    public int getVersion() {
      return 2;
    }

    @Override
    public byte[] serialize(WriterState state) throws IOException {
      ByteWriter out = new ByteWriter();
      out.writeSized(
          SimpleVersionedSerialization.writeVersionAndSerialize(inner, state.transactions));
      Reached reached = state.reached;
      out.writeBoolean(reached != null);
      if (reached != null) {
        out.writeString(reached.topic).writeString(reached.position.toString());
      }
      Written written = state.written;
      if (written != null) {
        out.writeString(written.topic).writeString(written.position.toString());
        out.writeBoolean(written.tombstone).writeUnsigned(written.millis);
      }
      return out.toArray();
    }

    @Override
    public WriterState deserialize(int version, byte[] bytes) throws IOException {
      if (version > getVersion()) {
        throw unknownFormat(version);
      }
      ByteReader in = new ByteReader(bytes);
      KafkaWriterState transactions =
          SimpleVersionedSerialization.readVersionAndDeSerialize(inner, in.readSized());
      Reached reached =
          version > 1 && in.readBoolean()
              ? new Reached(in.readString(), Position.parse(in.readString()))
              : null;
      return new WriterState(
          transactions,
          in.hasMore()
              ? new Written(
                  in.readString(),
                  Position.parse(in.readString()),
                  in.readBoolean(),
                  in.readUnsigned())
              : null,
          reached);
    }
  }
}
