package dev.deltagate.sink.redis;

import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Reason;
import dev.deltagate.sink.TrustedCertificates;
import java.io.Closeable;
import java.io.IOException;
import java.net.Socket;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.apache.commons.io.IOUtils;
import org.jspecify.annotations.Nullable;
import redis.clients.jedis.BuilderFactory;
import redis.clients.jedis.CommandArguments;
import redis.clients.jedis.Connection;
import redis.clients.jedis.DefaultJedisSocketFactory;
import redis.clients.jedis.HostAndPort;
import redis.clients.jedis.JedisClientConfig;
import redis.clients.jedis.JedisSocketFactory;
import redis.clients.jedis.Protocol;
import redis.clients.jedis.exceptions.JedisDataException;
import redis.clients.jedis.exceptions.JedisException;
import redis.clients.jedis.exceptions.JedisMovedDataException;

/** One connection, whose errors are sorted into outages and definite ones. */
final class RedisConnection implements Closeable {
  private static final Pattern ABOUT_THE_LOGIN =
      Pattern.compile(
          "NOAUTH|WRONGPASS|NOPERM|DENIED|ERR (AUTH|invalid password|Client sent AUTH)");

  private final Connection connection;
  private volatile @Nullable Socket socket;
  private int unanswered;

  private RedisConnection(HostAndPort node, JedisClientConfig config) {
    JedisSocketFactory sockets = new DefaultJedisSocketFactory(node, config);
    this.connection =
        new Connection(
            () -> {
              Socket made = sockets.createSocket();
              socket = made;
              return made;
            },
            config);
  }

  /** On a cluster, connects to the node that has this key. */
  static RedisConnection open(RedisServer server, String key) throws IOException {
    JedisClientConfig config = server.clientConfig();
    try {
      RedisConnection first = new RedisConnection(server.node(), config);
      try {
        first.connection.executeCommand(new CommandArguments(Protocol.Command.TYPE).add(key));
        return first;
      } catch (JedisMovedDataException moved) {
        first.close();
        return new RedisConnection(moved.getTargetNode(), config);
      } catch (JedisException e) {
        first.close();
        throw e;
      }
    } catch (JedisException e) {
      throw outage(e);
    }
  }

  /**
   * Sends a command, and reads its answer as {@code form}, a constant of {@link BuilderFactory}.
   */
  <T> Optional<T> ask(
      redis.clients.jedis.Builder<T> form, Protocol.Command command, String... arguments)
      throws IOException {
    drain();
    try {
      connection.sendCommand(command, arguments);
      return Optional.ofNullable(form.build(connection.getOne()));
    } catch (JedisException e) {
      throw outage(e);
    }
  }

  /** The answer to a command that the user may lack the right to, or that the host has removed. */
  Map<String, String> askSettings(Protocol.Command command, String... arguments)
      throws IOException {
    drain();
    try {
      connection.sendCommand(command, arguments);
      if (command == Protocol.Command.CONFIG) {
        return BuilderFactory.STRING_MAP.build(connection.getOne());
      }
      return connection
          .getBulkReply()
          .lines()
          .map(line -> line.split(":", 2))
          .filter(pair -> pair.length == 2)
          .collect(Collectors.toMap(pair -> pair[0], pair -> pair[1], (first, second) -> first));
    } catch (JedisDataException e) {
      return Map.of();
    } catch (JedisException e) {
      throw outage(e);
    }
  }

  /** Sends a command whose answer {@link #drain} reads. */
  void send(Protocol.Command command, byte[]... arguments) throws IOException {
    try {
      connection.sendCommand(command, arguments);
      unanswered++;
    } catch (JedisException e) {
      throw outage(e);
    }
  }

  /** Throws unless every command that was sent has succeeded. */
  void drain() throws IOException {
    try {
      for (; unanswered > 0; unanswered--) {
        connection.getOne();
      }
    } catch (JedisException e) {
      throw outage(e);
    }
  }

  /**
   * Runs the open transaction. Returns the error of a command in it, which Redis does not roll
   * back.
   */
  Optional<String> exec() throws IOException {
    drain();
    try {
      connection.sendCommand(Protocol.Command.EXEC);
      if (!(connection.getOne() instanceof List<?> answers)) {
        throw new IOException("the server has lost the position, or another run has written it");
      }
      return answers.stream()
          .filter(JedisDataException.class::isInstance)
          .map(error -> Reason.of((JedisDataException) error))
          .findFirst();
    } catch (JedisException e) {
      throw outage(e);
    }
  }

  private static IOException outage(JedisException error) {
    TrustedCertificates.requireTrusted(error);
    String reason = Reason.of(error);
    if (ABOUT_THE_LOGIN.matcher(reason).lookingAt()) {
      throw DeltagateException.invalid(
          "the server answered " + reason,
          "give the username and password of a user who may read and write the sink's keys and "
              + RedisServer.OWN_PREFIX
              + "*");
    }
    if (reason.matches("ERR (DB index|SELECT).*")) {
      throw DeltagateException.invalid(
          "the server answered " + reason, "correct the number at the url's end");
    }
    return new IOException(
        error instanceof JedisDataException
            ? "the server answered " + reason
            : reason.replaceFirst("^[\\w.]+Exception: ", ""),
        error);
  }

  /** Any thread may call this. The server discards an open transaction. */
  @Override
  public void close() {
    IOUtils.closeQuietly(socket);
  }
}
