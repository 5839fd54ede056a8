package dev.deltagate.source.postgres.protocol;

import static java.util.Objects.requireNonNull;

import dev.deltagate.client.postgres.ConfiguredSocket;
import java.io.BufferedInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.net.Socket;
import java.net.SocketException;
import java.net.SocketTimeoutException;
import java.util.Properties;
import org.jspecify.annotations.Nullable;

/**
 * A socket on which one can wait for bytes without taking them. The driver can only block until a
 * whole message has come, holding the lock that a status update needs.
 */
public final class WaitingSocket extends ConfiguredSocket {
  private static final int BUFFER_BYTES = 64 * 1024;
  private static final ThreadLocal<WaitingSocket> LAST = new ThreadLocal<>();

  private @Nullable InputStream input;
  private boolean peeking;

  /**
   * The timeout of such a read. It has no stack trace, since making one would cost more than the
   * read.
   */
  private static final class NothingYet extends SocketTimeoutException {
    private static final long serialVersionUID = 1L;

    @Override
    public synchronized Throwable fillInStackTrace() {
      return this;
    }
  }

  private WaitingSocket(Properties properties) {
    super(properties);
  }

  /**
   * The socket that the driver last made on this thread. The driver offers no other way to reach a
   * connection's socket.
   */
  static WaitingSocket claim() {
    WaitingSocket socket = requireNonNull(LAST.get());
    LAST.remove();
    return socket;
  }

  @Override
  public synchronized InputStream getInputStream() throws IOException {
    if (input == null) {
      input =
          new BufferedInputStream(super.getInputStream(), BUFFER_BYTES) {
            @Override
            public synchronized int read(byte[] into, int offset, int length) throws IOException {
              if (peeking && available() == 0) {
                throw new NothingYet();
              }
              return super.read(into, offset, length);
            }
          };
    }
    return input;
  }

  /**
   * The driver's non-blocking read is really a read with a timeout of 1 ms. That would delay every
   * transaction by as much, and under steady writes the stream would never seem quiet. So a read
   * with that timeout fails at once if no byte is there.
   */
  @Override
  public synchronized void setSoTimeout(int millis) throws SocketException {
    peeking = millis == 1;
    super.setSoTimeout(millis);
  }

  /** Returns as soon as there is a byte to read, or false after the time has passed. */
  boolean awaitByte(int millis) throws IOException {
    InputStream in = getInputStream();
    int usual = getSoTimeout();
    setSoTimeout(millis);
    try {
      in.mark(1);
      if (in.read() < 0) {
        throw new EOFException("the server closed the connection");
      }
      in.reset();
      return true;
    } catch (SocketTimeoutException e) {
      return false;
    } finally {
      setSoTimeout(usual);
    }
  }

  /** The driver makes one of these by name. */
  public static final class Factory extends ConfiguredSocket.Factory {
    public Factory(Properties properties) {
      super(properties);
    }

    @Override
    public Socket createSocket() {
      WaitingSocket socket = new WaitingSocket(properties);
      LAST.set(socket);
      return socket;
    }
  }
}
