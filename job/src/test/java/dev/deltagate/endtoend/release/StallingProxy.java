package dev.deltagate.endtoend.release;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.apache.commons.io.IOUtils;

/** Passes connections on to a loopback port, and stops answering each after so many bytes. */
final class StallingProxy implements AutoCloseable {
  private static final int PASSED_BYTES = 400_000;

  private final ServerSocket listener = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
  private final List<Socket> sockets = new CopyOnWriteArrayList<>();
  private final ExecutorService threads = Executors.newCachedThreadPool();
  private final CountDownLatch stalled = new CountDownLatch(1);

  StallingProxy(int port) throws IOException {
    var unused = threads.submit(() -> accept(port));
  }

  private Void accept(int port) throws IOException {
    while (true) {
      Socket client = listener.accept();
      Socket server = new Socket(InetAddress.getLoopbackAddress(), port);
      sockets.addAll(List.of(client, server));
      var unusedSending =
          threads.submit(() -> client.getInputStream().transferTo(server.getOutputStream()));
      var unusedAnswering = threads.submit(() -> answer(server, client));
    }
  }

  private Void answer(Socket server, Socket client) throws IOException {
    if (IOUtils.copyLarge(server.getInputStream(), client.getOutputStream(), 0, PASSED_BYTES)
        == PASSED_BYTES) {
      stalled.countDown();
    }
    return null;
  }

  int port() {
    return listener.getLocalPort();
  }

  void awaitStall() throws InterruptedException {
    stalled.await();
  }

  @Override
  public void close() throws IOException {
    listener.close();
    sockets.forEach(IOUtils::closeQuietly);
    threads.shutdownNow();
  }
}
