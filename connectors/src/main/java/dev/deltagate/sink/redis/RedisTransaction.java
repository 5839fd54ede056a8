package dev.deltagate.sink.redis;

import dev.deltagate.problem.DeltagateException;
import java.io.Closeable;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import redis.clients.jedis.BuilderFactory;
import redis.clients.jedis.Protocol;

/** Commits commands together with a position, unless that has changed since it was read. */
final class RedisTransaction implements Closeable {
  private static final long DEFAULT_MAX_VALUE_BYTES = 512 << 20;
  private static final Pattern HASH_TAG = Pattern.compile("[^{]*\\{[^}]+}");

  private final RedisConnection connection;
  private final String positionKey;
  private final long maxValueBytes;
  private Optional<String> position = Optional.empty();
  private boolean open;

  /** {@code inOneSlot} says whether a cluster would keep all keys with the position. */
  static RedisTransaction connect(RedisServer server, String positionKey, boolean inOneSlot)
      throws IOException {
    RedisConnection connection = RedisConnection.open(server, positionKey);
    try {
      requireSuitable(connection, inOneSlot);
      return new RedisTransaction(connection, positionKey);
    } catch (IOException | RuntimeException e) {
      connection.close();
      throw e;
    }
  }

  private RedisTransaction(RedisConnection connection, String positionKey) throws IOException {
    this.connection = connection;
    this.positionKey = positionKey;
    String limit =
        connection
            .askSettings(Protocol.Command.CONFIG, "GET", "proto-max-bulk-len")
            .getOrDefault("proto-max-bulk-len", "");
    this.maxValueBytes =
        limit.matches("\\d{1,18}") ? Long.parseLong(limit) : DEFAULT_MAX_VALUE_BYTES;
  }

  private static void requireSuitable(RedisConnection connection, boolean inOneSlot)
      throws IOException {
    Map<String, String> info = connection.askSettings(Protocol.Command.INFO);
    if (!inOneSlot && "1".equals(info.get("cluster_enabled"))) {
      throw DeltagateException.invalid(
          "the server is part of a cluster, where a batch is atomic only if all its keys are in one slot",
          "start the key with a hash tag, as in \"{{tickets}}:{id}\"");
    }
    String policy = info.getOrDefault("maxmemory_policy", "");
    if (policy.startsWith("allkeys") && !"0".equals(info.get("maxmemory"))) {
      throw DeltagateException.invalid(
          "the server's maxmemory-policy is "
              + policy
              + ", so it may drop what the sink writes unnoticed",
          "set it to noeviction, or to a volatile- policy, which drops only keys that expire");
    }
  }

  /** Whether all keys that start with this text are in one slot of a cluster. */
  static boolean hasHashTag(String prefix) {
    return HASH_TAG.matcher(prefix).lookingAt();
  }

  static byte[] utf8(String text) {
    return text.getBytes(StandardCharsets.UTF_8);
  }

  /** Why the server cannot take a value of this size, if it cannot. It would hang up. */
  Optional<String> oversized(int sizeBytes) {
    return sizeBytes <= maxValueBytes
        ? Optional.empty()
        : Optional.of(
            "it has "
                + sizeBytes
                + " bytes, and the server's proto-max-bulk-len is "
                + maxValueBytes);
  }

  Optional<String> loadPosition() throws IOException {
    position = connection.ask(BuilderFactory.STRING, Protocol.Command.GET, positionKey);
    return position;
  }

  /** Fails if the position is not as it was last read or written. */
  void verify() throws IOException {
    Optional<String> expected = position;
    if (!loadPosition().equals(expected)) {
      throw new IOException("the server has lost data, or another run has written to it");
    }
  }

  boolean isOpen() {
    return open;
  }

  /** Opens a transaction, unless one is open. {@code key} must be missing or of this type. */
  void begin(String key, String type) throws IOException {
    if (open) {
      return;
    }
    connection.send(Protocol.Command.WATCH, utf8(positionKey));
    verify();
    String found = connection.ask(BuilderFactory.STRING, Protocol.Command.TYPE, key).orElse("none");
    if (!found.equals(type) && !found.equals("none")) {
      throw DeltagateException.invalid(
          "the key " + key + " holds a " + found + ", and the sink needs a " + type,
          "delete it, or use another name");
    }
    // Its answer is awaited, since the commands would run one by one if it were refused.
    connection.send(Protocol.Command.MULTI);
    connection.drain();
    open = true;
  }

  void queue(Protocol.Command command, byte[]... arguments) throws IOException {
    connection.send(command, arguments);
  }

  /** Reads the server's receipts for what was queued, so that they do not pile up there. */
  void drain() throws IOException {
    connection.drain();
  }

  void commit(String next) throws IOException {
    queue(Protocol.Command.SET, utf8(positionKey), utf8(next));
    Optional<String> error = connection.exec();
    open = false;
    if (error.isPresent()) {
      // The position must not claim a batch that is incomplete.
      connection.send(Protocol.Command.DEL, utf8(positionKey));
      connection.drain();
      throw new IOException("a command of the transaction failed: " + error.get());
    }
    position = Optional.of(next);
  }

  /** Ends a trial. The server checks permissions, memory and its role as commands are queued. */
  void discard() throws IOException {
    queue(Protocol.Command.SET, utf8(positionKey), utf8(""));
    connection.drain();
    connection.send(Protocol.Command.DISCARD);
    connection.drain();
    open = false;
  }

  @Override
  public void close() {
    connection.close();
  }
}
