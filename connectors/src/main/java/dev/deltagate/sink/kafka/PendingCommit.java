package dev.deltagate.sink.kafka;

import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.delta.Position;
import java.io.IOException;
import org.apache.flink.connector.kafka.sink.KafkaCommittable;
import org.apache.flink.core.io.SimpleVersionedSerialization;
import org.apache.flink.core.io.SimpleVersionedSerializer;

/** A Kafka transaction that waits for its checkpoint, and what it wrote. */
record PendingCommit(KafkaCommittable transaction, Content content) {
  /** What a transaction wrote. */
  sealed interface Content {}

  /** Batches or errors, of which the last has this position. */
  record Output(String topic, Position last) implements Content {}

  /** Only progress records, which the next ones make up for. */
  record Progress() implements Content {}

  /** The transaction is from format 1, which did not record its content. */
  record Unknown() implements Content {}

  record Serializer(SimpleVersionedSerializer<KafkaCommittable> inner)
      implements SimpleVersionedSerializer<PendingCommit> {
    /** Format 1 stored Flink's committable alone, under Flink's own version. */
    private static final int FLINK_VERSION = 1;

    @Override
    public int getVersion() {
      return 2;
    }

    @Override
    public byte[] serialize(PendingCommit pending) throws IOException {
      ByteWriter out = new ByteWriter();
      out.writeSized(
          SimpleVersionedSerialization.writeVersionAndSerialize(inner, pending.transaction));
      out.writeBoolean(pending.content instanceof Unknown);
      if (pending.content instanceof Output output) {
        out.writeString(output.topic).writeString(output.last.toString());
      }
      return out.toArray();
    }

    @Override
    public PendingCommit deserialize(int version, byte[] bytes) throws IOException {
      if (version == FLINK_VERSION) {
        return new PendingCommit(inner.deserialize(version, bytes), new Unknown());
      }
      if (version != getVersion()) {
        throw WriterState.unknownFormat(version);
      }
      ByteReader in = new ByteReader(bytes);
      KafkaCommittable transaction =
          SimpleVersionedSerialization.readVersionAndDeSerialize(inner, in.readSized());
      if (in.readBoolean()) {
        return new PendingCommit(transaction, new Unknown());
      }
      return new PendingCommit(
          transaction,
          in.hasMore()
              ? new Output(in.readString(), Position.parse(in.readString()))
              : new Progress());
    }
  }
}
