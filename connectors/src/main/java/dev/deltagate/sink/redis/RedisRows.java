package dev.deltagate.sink.redis;

import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.model.value.Row;
import dev.deltagate.sink.Bisection;
import dev.deltagate.sink.rows.RowStore;
import dev.deltagate.sink.rows.RowWrite;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import redis.clients.jedis.BuilderFactory;
import redis.clients.jedis.Protocol;
import redis.clients.jedis.resps.ScanResult;

/**
 * The rows under a key template. A set lists their keys, so that a rebuild removes exactly those: a
 * pattern such as {@code ticket:*} could also match keys that are not the sink's.
 */
final class RedisRows implements RowStore {
  private static final String SCAN_START = "0";

  private final RedisServer server;
  private final KeyTemplate template;
  private final String keySet;
  private final RedisTransaction transaction;

  RedisRows(RedisServer server, KeyTemplate template) throws IOException {
    this.server = server;
    this.template = template;
    this.keySet = RedisServer.OWN_PREFIX + "keys:" + template.name();
    this.transaction =
        RedisTransaction.connect(
            server,
            RedisServer.OWN_PREFIX + "position:" + template.name(),
            RedisTransaction.hasHashTag(template.prefix()));
  }

  @Override
  public String id(ResultSchema schema, Row row) {
    return template.expand(schema, row);
  }

  @Override
  public String idScheme() {
    return template.spelling();
  }

  @Override
  public boolean isTransactional() {
    return true;
  }

  @Override
  public Optional<String> loadPosition() throws IOException {
    return transaction.loadPosition();
  }

  @Override
  public void savePosition(String text) throws IOException {
    begin();
    transaction.commit(text);
  }

  private void begin() throws IOException {
    transaction.begin(keySet, "set");
  }

  @Override
  public List<Bisection.Rejected<RowWrite>> write(List<RowWrite> writes, long version)
      throws IOException {
    begin();
    List<Bisection.Rejected<RowWrite>> rejected = new ArrayList<>();
    List<byte[]> added = new ArrayList<>();
    List<byte[]> removed = new ArrayList<>();
    for (RowWrite write : writes) {
      byte[] key = RedisTransaction.utf8(write.id());
      byte[] json = write.json();
      Optional<String> objection =
          write.id().startsWith(RedisServer.OWN_PREFIX)
              ? Optional.of("its key would start with " + RedisServer.OWN_PREFIX)
              : transaction.oversized(Math.max(key.length, json == null ? 0 : json.length));
      if (json == null) {
        // A key that the server cannot take was never written.
        if (objection.isEmpty()) {
          removed.add(key);
        }
      } else if (objection.isPresent()) {
        rejected.add(new Bisection.Rejected<>(write, objection.get()));
      } else {
        transaction.queue(Protocol.Command.SET, key, json);
        added.add(key);
      }
    }
    list(Protocol.Command.SADD, added);
    remove(removed);
    transaction.drain();
    return rejected;
  }

  private void remove(List<byte[]> keys) throws IOException {
    if (!keys.isEmpty()) {
      transaction.queue(Protocol.Command.DEL, keys.toArray(byte[][]::new));
    }
    list(Protocol.Command.SREM, keys);
  }

  private void list(Protocol.Command change, List<byte[]> keys) throws IOException {
    if (!keys.isEmpty()) {
      transaction.queue(
          change,
          Stream.concat(Stream.of(RedisTransaction.utf8(keySet)), keys.stream())
              .toArray(byte[][]::new));
    }
  }

  /** The set is read on a second connection, since the first only queues inside a transaction. */
  @Override
  public void beginRebuild() throws IOException {
    begin();
    try (RedisConnection reader = RedisConnection.open(server, keySet)) {
      String cursor = SCAN_START;
      do {
        ScanResult<String> page =
            reader
                .ask(
                    BuilderFactory.SSCAN_RESPONSE,
                    Protocol.Command.SSCAN,
                    keySet,
                    cursor,
                    "COUNT",
                    "1000")
                .orElseThrow();
        remove(page.getResult().stream().map(RedisTransaction::utf8).toList());
        transaction.drain();
        cursor = page.getCursor();
      } while (!cursor.equals(SCAN_START));
    }
  }

  /** The transaction's commit replaces the rows. */
  @Override
  public void finishRebuild() {}

  @Override
  public void requireAccess() throws IOException {
    begin();
    byte[] key = RedisTransaction.utf8(template.name());
    transaction.queue(Protocol.Command.SET, key, key);
    transaction.queue(
        Protocol.Command.SSCAN, RedisTransaction.utf8(keySet), RedisTransaction.utf8(SCAN_START));
    list(Protocol.Command.SADD, List.of(key));
    remove(List.of(key));
    transaction.discard();
  }

  @Override
  public void abort() {
    transaction.close();
  }

  @Override
  public void close() {
    transaction.close();
  }
}
