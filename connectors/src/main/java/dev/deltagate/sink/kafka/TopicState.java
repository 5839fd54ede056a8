package dev.deltagate.sink.kafka;

import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.codec.Codec;
import dev.deltagate.model.delta.Position;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * What a topic held after a commit. The state keeps it, since the topic itself forgets.
 *
 * @param reached the last batch that was taken, which may have had no message
 * @param written the last message
 * @param ends the offset after each partition's last commit, by its number
 * @param emptied whether the topic has lost all of its messages, and the resend is still to come
 */
record TopicState(
    String topic,
    Optional<Position> reached,
    @Nullable WrittenMessage written,
    Map<Integer, Long> ends,
    boolean emptied) {

  String encode() {
    ByteWriter out = new ByteWriter().writeString(topic).writeBoolean(emptied);
    out.writeString(reached.map(Position::toString).orElse(""));
    Codec.writeList(
        List.copyOf(ends.entrySet()),
        out,
        (end, o) -> o.writeUnsigned(end.getKey()).writeUnsigned(end.getValue()));
    if (written != null) {
      written.write(out);
    }
    return Base64.getEncoder().encodeToString(out.toArray());
  }

  static Optional<TopicState> decode(String state) {
    if (state.isEmpty()) {
      return Optional.empty();
    }
    ByteReader in = new ByteReader(Base64.getDecoder().decode(state));
    String topic = in.readString();
    boolean emptied = in.readBoolean();
    Optional<Position> reached =
        Optional.of(in.readString()).filter(text -> !text.isEmpty()).map(Position::parse);
    Map<Integer, Long> ends =
        Codec.readList(in, i -> Map.entry((int) i.readUnsigned(), i.readUnsigned())).stream()
            .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue));
    return Optional.of(
        new TopicState(
            topic, reached, in.hasMore() ? WrittenMessage.read(in) : null, ends, emptied));
  }
}
