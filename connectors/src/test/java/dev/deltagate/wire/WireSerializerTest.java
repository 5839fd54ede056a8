package dev.deltagate.wire;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.codec.Codec;
import java.io.IOException;
import java.io.OutputStream;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.apache.flink.core.memory.DataOutputViewStreamWrapper;
import org.junit.jupiter.api.Test;

class WireSerializerTest {
  private static final class Text implements Codec<String> {
    private static final long serialVersionUID = 1L;

    @Override
    public void write(String value, ByteWriter out) {
      out.writeString(value);
    }

    @Override
    public String read(ByteReader in) {
      return in.readString();
    }
  }

  @Test
  void aFailedWriteLeavesNothingForTheNextRecord() throws IOException {
    WireSerializer<String> serializer = new WireSerializer<>(new Text());
    serializer.serialize("first", new DataOutputSerializer(16));
    OutputStream closed = OutputStream.nullOutputStream();
    closed.close();
    assertThatThrownBy(() -> serializer.serialize("lost", new DataOutputViewStreamWrapper(closed)))
        .isInstanceOf(IOException.class);

    DataOutputSerializer out = new DataOutputSerializer(16);
    serializer.serialize("next", out);

    assertThat(serializer.deserialize(new DataInputDeserializer(out.getCopyOfBuffer())))
        .isEqualTo("next");
  }
}
