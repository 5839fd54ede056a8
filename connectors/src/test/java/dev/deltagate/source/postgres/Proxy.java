package dev.deltagate.source.postgres;

import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/**
 * Stands for a hosted service's proxy: it sends replication connections to the server and all
 * others to a pooler, and announces a negative process id. It knows no TLS.
 */
final class Proxy implements AutoCloseable {
  private final InetAddress loopback = InetAddress.getLoopbackAddress();
  private final ServerSocket listener = new ServerSocket(0, 50, loopback);
  private final ExecutorService threads = Executors.newCachedThreadPool();

  Proxy(int serverPort, int poolerPort) throws IOException {
    spawn(
        () -> {
          while (true) {
            Socket client = listener.accept();
            spawn(() -> serve(client, serverPort, poolerPort));
          }
        });
  }

  int port() {
    return listener.getLocalPort();
  }

  private void spawn(Callable<Long> work) {
    var unused = threads.submit(work);
  }

  private long serve(Socket client, int serverPort, int poolerPort) throws IOException {
    try (client) {
      DataInputStream request = new DataInputStream(client.getInputStream());
      byte[] startup = request.readNBytes(request.readInt() - 4);
      boolean replication = new String(startup, StandardCharsets.UTF_8).contains("replication");
      try (Socket server = new Socket(loopback, replication ? serverPort : poolerPort)) {
        client.setTcpNoDelay(true);
        server.setTcpNoDelay(true);
        DataOutputStream out = new DataOutputStream(server.getOutputStream());
        out.writeInt(startup.length + 4);
        out.write(startup);
        spawn(() -> answer(server, client));
        return request.transferTo(out);
      }
    }
  }

  private static long answer(Socket server, Socket client) throws IOException {
    try (client) {
      DataInputStream in = new DataInputStream(server.getInputStream());
      DataOutputStream out = new DataOutputStream(client.getOutputStream());
      byte tag;
      do {
        tag = in.readByte();
        byte[] body = in.readNBytes(in.readInt() - 4);
        if (tag == 'K') {
          body[0] = -1;
        }
        out.writeByte(tag);
        out.writeInt(body.length + 4);
        out.write(body);
      } while (tag != 'K');
      return in.transferTo(out);
    }
  }

  @Override
  public void close() throws IOException {
    listener.close();
    threads.shutdownNow();
  }
}
