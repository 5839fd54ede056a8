package dev.deltagate.sink.redis;

import dev.deltagate.model.delta.Position;
import dev.deltagate.problem.Problem;
import dev.deltagate.sink.DeadLetters;
import dev.deltagate.sink.Outage;
import dev.deltagate.sink.RejectingSink;
import dev.deltagate.sink.Retries;
import dev.deltagate.sink.Sender;
import dev.deltagate.sink.SinkQuery;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import redis.clients.jedis.Protocol;

/**
 * Appends every record to a stream, exactly once. Several queries may share one.
 *
 * @param maxLength about how many entries the stream keeps, or 0 for all
 */
record RedisStreamSink(RedisServer server, String stream, int maxLength) implements RejectingSink {
  @Override
  public String identity() {
    return server.identity("stream " + stream);
  }

  /** The position's key has the stream's hash tag, or else the stream's name as its tag. */
  private RedisTransaction connect(SinkQuery sinkQuery) throws IOException {
    boolean tagged = RedisTransaction.hasHashTag(stream);
    return RedisTransaction.connect(
        server,
        "%sposition:%s:%s/%s"
            .formatted(
                RedisServer.OWN_PREFIX,
                tagged ? stream : "{" + stream + "}",
                sinkQuery.pipeline(),
                sinkQuery.query()),
        tagged || !stream.contains("}"));
  }

  void append(RedisTransaction transaction, String id, String type, byte[] record)
      throws IOException {
    transaction.begin(stream, "stream");
    List<String> words = new ArrayList<>(List.of(stream));
    if (maxLength > 0) {
      words.addAll(List.of("MAXLEN", "~", Integer.toString(maxLength)));
    }
    words.addAll(List.of("*", "id", id, "type", type, "record"));
    byte[][] arguments = new byte[words.size() + 1][];
    Arrays.setAll(arguments, i -> i < words.size() ? RedisTransaction.utf8(words.get(i)) : record);
    transaction.queue(Protocol.Command.XADD, arguments);
  }

  @Override
  public List<Problem> check(SinkQuery sinkQuery) {
    try (RedisTransaction transaction = connect(sinkQuery)) {
      var unused = transaction.loadPosition();
      append(transaction, "", "", new byte[0]);
      transaction.discard();
      return List.of();
    } catch (IOException e) {
      throw Outage.atStart(e);
    }
  }

  @Override
  public Optional<Position> position(SinkQuery sinkQuery) {
    try (RedisTransaction transaction = connect(sinkQuery)) {
      return RedisStreamWriter.parse(transaction.loadPosition().orElse(""));
    } catch (IOException e) {
      throw Outage.atStart(e).about(sinkQuery.subject(identity()));
    }
  }

  @Override
  public boolean awaitsRepair() {
    return true;
  }

  @Override
  public Sender open(SinkQuery sinkQuery, String state, Retries retries, DeadLetters deadLetters)
      throws IOException {
    RedisTransaction transaction = connect(sinkQuery);
    try {
      return new RedisStreamWriter(this, sinkQuery, transaction, state, deadLetters);
    } catch (IOException | RuntimeException e) {
      transaction.close();
      throw e;
    }
  }
}
