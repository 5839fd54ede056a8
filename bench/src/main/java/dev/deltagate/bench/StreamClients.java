package dev.deltagate.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;

/** Many event streams on one thread. It notes how long after its commit each batch came. */
final class StreamClients implements AutoCloseable {
  private static final String COMMIT_TIME = "\"commitTime\":\"";

  private final Selector selector = Selector.open();
  private final BlockingQueue<Double> latencies = new LinkedBlockingQueue<>();
  private final List<SocketChannel> sockets = new ArrayList<>();
  private final Thread thread = new Thread(this::read);

  StreamClients(int port, List<String> paths) throws IOException {
    for (String path : paths) {
      SocketChannel socket =
          SocketChannel.open(new InetSocketAddress(InetAddress.getLoopbackAddress(), port));
      sockets.add(socket);
      // In HTTP/1.0 the body is not cut into chunks.
      socket.write(UTF_8.encode("GET " + path + " HTTP/1.0\r\nHost: localhost\r\n\r\n"));
      socket.configureBlocking(false).register(selector, SelectionKey.OP_READ, "");
    }
    thread.start();
  }

  private void read() {
    ByteBuffer buffer = ByteBuffer.allocate(1 << 16);
    try {
      while (!Thread.interrupted()) {
        selector.select();
        for (SelectionKey key : selector.selectedKeys()) {
          if (((SocketChannel) key.channel()).read(buffer.clear()) < 0) {
            throw new IOException("the server has closed a stream");
          }
          key.attach(
              takeLines((String) key.attachment() + UTF_8.decode(buffer.flip()), Instant.now()));
        }
        selector.selectedKeys().clear();
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Returns the line that is not yet whole. */
  private String takeLines(String text, Instant now) {
    int end = text.lastIndexOf("\n") + 1;
    for (int at = text.indexOf(COMMIT_TIME);
        at >= 0 && at < end;
        at = text.indexOf(COMMIT_TIME, at + 1)) {
      int start = at + COMMIT_TIME.length();
      latencies.add(
          Duration.between(
                      OffsetDateTime.parse(text.substring(start, text.indexOf("\"", start)))
                          .toInstant(),
                      now)
                  .toNanos()
              / 1e6);
    }
    return text.substring(end);
  }

  /** In milliseconds. It insists on exactly this many batches. */
  List<Double> takeLatencies(int batches) throws InterruptedException, IOException {
    List<Double> taken = new ArrayList<>();
    for (Double next = latencies.poll(1, TimeUnit.MINUTES);
        next != null;
        next = latencies.poll(taken.size() < batches ? 60 : 1, TimeUnit.SECONDS)) {
      taken.add(next);
    }
    if (taken.size() != batches) {
      throw new IOException(
          "the streams had " + taken.size() + " batches for " + batches + " transactions");
    }
    return taken;
  }

  @Override
  public void close() throws IOException {
    thread.interrupt();
    selector.wakeup();
    try {
      thread.join();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    for (SocketChannel socket : sockets) {
      socket.close();
    }
    selector.close();
  }
}
