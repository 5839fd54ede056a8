package dev.deltagate.sink.rows;

import com.fasterxml.jackson.databind.JsonNode;
import dev.deltagate.sandbox.LocalServer;
import dev.deltagate.testing.Servers;
import dev.deltagate.testing.Transcript;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import redis.clients.jedis.BuilderFactory;
import redis.clients.jedis.Connection;
import redis.clients.jedis.DefaultJedisClientConfig;
import redis.clients.jedis.HostAndPort;
import redis.clients.jedis.Protocol;

/** Valkey or Redis, with a password. */
final class ValkeyServer implements TestStore {
  static final String PASSWORD = "damson-cheese-4410";

  final LocalServer process = LocalServer.redis(program(), false, "--requirepass", PASSWORD);

  ValkeyServer() throws IOException {}

  static Path program() {
    return Servers.program("valkey-server", "redis-server");
  }

  String url() {
    return "redis://:" + PASSWORD + "@127.0.0.1:" + process.port();
  }

  <T> T call(redis.clients.jedis.Builder<T> form, String command, String... arguments) {
    return call(process.port(), form, command, arguments);
  }

  static <T> T call(
      int port, redis.clients.jedis.Builder<T> form, String command, String... arguments) {
    try (Connection connection =
        new Connection(
            new HostAndPort("127.0.0.1", port),
            DefaultJedisClientConfig.builder().password(PASSWORD).build())) {
      connection.sendCommand(Protocol.Command.valueOf(command), arguments);
      return form.build(connection.getOne());
    }
  }

  void run(String command, String... arguments) {
    call(BuilderFactory.RAW_OBJECT, command, arguments);
  }

  @Override
  public Map<String, String> settings(String name) {
    return Map.of("type", "redis", "url", url(), "key", name + ":{id}");
  }

  /** One script reads them, so that it sees one moment. */
  @Override
  public List<String> rows(String name) {
    String script =
        "local rows = {} for i, key in ipairs(redis.call('KEYS', ARGV[1])) do rows[i] = redis.call('GET', key) end return rows";
    return Transcript.sorted(
        call(BuilderFactory.STRING_LIST, "EVAL", script, "0", name + ":*").stream()
            .map(row -> Transcript.canonical(Transcript.parse(row)))
            .toList());
  }

  List<JsonNode> records(String stream) {
    return call(BuilderFactory.STREAM_ENTRY_LIST, "XRANGE", stream, "-", "+").stream()
        .map(entry -> Transcript.parse(entry.getFields().get("record")))
        .toList();
  }

  @Override
  public void lose(String name) {
    run("FLUSHALL");
  }

  @Override
  public void restrict(String name) {
    run("CONFIG", "SET", "proto-max-bulk-len", "1mb");
  }

  @Override
  public String rejected() {
    return "{\"text\": \"" + "x".repeat(1_100_000) + "\"}";
  }

  @Override
  public void relax(String name) {
    run("CONFIG", "SET", "proto-max-bulk-len", "512mb");
  }
}
