package dev.deltagate.source.postgres.protocol;

import static java.util.Objects.requireNonNull;

import java.io.BufferedInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.SocketTimeoutException;
import javax.net.SocketFactory;
import org.jspecify.annotations.Nullable;

/**
 * A socket on which one can wait for bytes without taking them. The driver can only block until a
 * whole message has come, holding the lock that a status update needs.
 */
public final class WaitingSocket extends Socket {
  private static final int BUFFER_BYTES = 64 * 1024;
  private static final ThreadLocal<WaitingSocket> LAST = new ThreadLocal<>();

  private @Nullable InputStream input;

  /** Takes the socket that the driver last made on this thread. */
  static WaitingSocket claim() {
    WaitingSocket socket = requireNonNull(LAST.get());
    LAST.remove();
    return socket;
  }

  @Override
  public synchronized InputStream getInputStream() throws IOException {
    if (input == null) {
      input = new BufferedInputStream(super.getInputStream(), BUFFER_BYTES);
    }
    return input;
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
  public static final class Factory extends SocketFactory {
    @Override
    public Socket createSocket() {
      WaitingSocket socket = new WaitingSocket();
      LAST.set(socket);
      return socket;
    }

    @Override
    public Socket createSocket(
        InetAddress host, int port, @Nullable InetAddress local, int localPort) throws IOException {
      Socket socket = createSocket();
      socket.bind(new InetSocketAddress(local, localPort));
      socket.connect(new InetSocketAddress(host, port));
      return socket;
    }

    @Override
    public Socket createSocket(String host, int port, @Nullable InetAddress local, int localPort)
        throws IOException {
      return createSocket(InetAddress.getByName(host), port, local, localPort);
    }

    @Override
    public Socket createSocket(InetAddress host, int port) throws IOException {
      return createSocket(host, port, null, 0);
    }

    @Override
    public Socket createSocket(String host, int port) throws IOException {
      return createSocket(host, port, null, 0);
    }
  }
}
