package dev.deltagate.source.postgres.protocol;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.sql.SQLException;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.postgresql.copy.CopyDual;

/**
 * A slot's messages, and the status updates that go back. One thread may use it.
 *
 * <p>If {@code synchronous_standby_names} matches this client, the application's commits could wait
 * for a reader that is blocked. But the server ignores a client whose last update has no flush
 * position. So only {@link #confirm} sends one, and it follows it in the same packet with an update
 * that has none. For the same reason, a server that is shutting down waits only until the client
 * has received the log, and not until it has confirmed it.
 */
public final class ReplicationStream {
  private static final long STATUS_NANOS = TimeUnit.MILLISECONDS.toNanos(500);

  private final CopyDual copy;
  private final WaitingSocket socket;
  private final boolean encrypted;
  private final int silenceLimitMillis;

  /** Whether the last {@link #await} ended because a byte arrived. */
  private boolean readable;

  private long silentMillis;
  private long received;
  private long confirmed;
  private long statusNanos = System.nanoTime();

  ReplicationStream(
      CopyDual copy, WaitingSocket socket, boolean encrypted, int silenceLimitMillis) {
    this.copy = copy;
    this.socket = socket;
    this.encrypted = encrypted;
    this.silenceLimitMillis = silenceLimitMillis;
  }

  /** The next message, or null if none has arrived. */
  public @Nullable ReplicationMessage poll() throws SQLException, IOException {
    byte[] bytes = copy.readFromCopy(false);
    // The driver's non-blocking read misses bytes that TLS has not decrypted yet. If the socket has
    // some, a message is on its way, and a blocking read is safe.
    if (bytes == null && encrypted && (readable || socket.getInputStream().available() > 0)) {
      bytes = copy.readFromCopy(true);
    }
    readable = false;
    if (bytes == null) {
      if (!copy.isActive()) {
        throw new IOException("the server ended the replication stream");
      }
      return null;
    }
    silentMillis = 0;
    ReplicationMessage message = PgOutput.parse(bytes);
    if (message instanceof ReplicationMessage.Keepalive keepalive) {
      received = keepalive.position();
      if (keepalive.wantsReply()) {
        report(false);
      }
    }
    return message;
  }

  /** Waits until {@link #poll} may have a message, but no longer than this. */
  public void await(int millis) throws IOException {
    readable = socket.awaitByte(millis);
    silentMillis += readable ? 0 : millis;
    if (silenceLimitMillis > 0 && silentMillis > silenceLimitMillis) {
      throw new IOException("the server has not answered for " + silentMillis / 1000 + " s");
    }
  }

  /**
   * Lets the server remove the log before {@code position}. The caller must first check that the
   * server does not take this client for a synchronous standby, or this would also acknowledge the
   * commits up to there.
   */
  public void confirm(long position) throws SQLException {
    confirmed = position;
    write(position, false);
    report(false);
  }

  /** Keeps the server from timing out. Call it often, whether or not messages are being read. */
  public void sendStatusIfDue() throws SQLException {
    if (System.nanoTime() - statusNanos >= STATUS_NANOS) {
      report(silentMillis > silenceLimitMillis / 6);
    }
  }

  /** Asks the server how far it has decoded. */
  public void requestKeepalive() throws SQLException {
    report(true);
  }

  private void report(boolean wantsReply) throws SQLException {
    write(0, wantsReply);
    copy.flushCopy();
    statusNanos = System.nanoTime();
  }

  private void write(long flushed, boolean wantsReply) throws SQLException {
    ByteBuffer status = ByteBuffer.allocate(34).put((byte) 'r');
    status.putLong(received).putLong(flushed).putLong(confirmed);
    status.putLong(System.currentTimeMillis() * 1000 - PgOutput.EPOCH_MICROS);
    status.put((byte) (wantsReply ? 1 : 0));
    copy.writeToCopy(status.array(), 0, status.capacity());
  }
}
