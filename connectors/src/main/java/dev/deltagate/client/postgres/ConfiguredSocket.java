package dev.deltagate.client.postgres;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.SocketAddress;
import java.net.SocketOption;
import java.util.Map;
import java.util.Properties;
import javax.net.SocketFactory;
import jdk.net.ExtendedSocketOptions;
import org.jspecify.annotations.Nullable;

/** A socket that honours the libpq parameters that the driver lacks: keepalives and hostaddr. */
public class ConfiguredSocket extends Socket {
  /** With a host and a port after it, the property that holds the address to connect to. */
  static final String ADDRESS_OF = "addressOf ";

  private static final Map<String, SocketOption<Integer>> KEEPALIVES =
      Map.of(
          "keepalives_idle", ExtendedSocketOptions.TCP_KEEPIDLE,
          "keepalives_interval", ExtendedSocketOptions.TCP_KEEPINTERVAL,
          "keepalives_count", ExtendedSocketOptions.TCP_KEEPCOUNT);

  private final Properties properties;

  protected ConfiguredSocket(Properties properties) {
    this.properties = properties;
  }

  /** Whether these properties ask for anything that a plain socket would not do. */
  static boolean isNeeded(Map<String, String> properties) {
    return properties.keySet().stream()
        .anyMatch(key -> KEEPALIVES.containsKey(key) || key.startsWith(ADDRESS_OF));
  }

  @Override
  public void connect(SocketAddress server, int timeoutMillis) throws IOException {
    for (Map.Entry<String, SocketOption<Integer>> option : KEEPALIVES.entrySet()) {
      int value = Integer.parseInt(properties.getProperty(option.getKey(), "0"));
      if (value > 0) {
        if (!supportedOptions().contains(option.getValue())) {
          throw new IOException(option.getKey() + " cannot be set on this system; leave it out");
        }
        setOption(option.getValue(), value);
      }
    }
    InetSocketAddress named = (InetSocketAddress) server;
    String address =
        properties.getProperty(ADDRESS_OF + named.getHostString() + ":" + named.getPort());
    super.connect(
        address == null ? named : new InetSocketAddress(address, named.getPort()), timeoutMillis);
  }

  /** The driver makes one of these by name. */
  public static class Factory extends SocketFactory {
    protected final Properties properties;

    public Factory(Properties properties) {
      this.properties = properties;
    }

    @Override
    public Socket createSocket() {
      return new ConfiguredSocket(properties);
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
