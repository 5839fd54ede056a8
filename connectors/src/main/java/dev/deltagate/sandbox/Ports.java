package dev.deltagate.sandbox;

import java.io.IOException;
import java.net.BindException;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ThreadLocalRandom;

/**
 * Finds loopback ports for servers that must be told their port before they start.
 *
 * <p>Binding port 0 and closing it again is not enough, since the system may give that port to any
 * connection before the server has started. These ports lie below the range that systems hand out.
 * Each is reserved by holding the UDP port of the same number until the JVM ends, so that two JVMs
 * never choose the same one.
 */
public final class Ports {
  private static final int FIRST = 20_000;
  private static final int COUNT = 12_000;
  private static final List<DatagramSocket> RESERVED = new CopyOnWriteArrayList<>();

  private Ports() {}

  /** A TCP port that is free, and that no other caller on this machine has been given. */
  public static int reserve() throws IOException {
    int start = ThreadLocalRandom.current().nextInt(COUNT);
    InetAddress loopback = InetAddress.getLoopbackAddress();
    for (int step = 0; step < COUNT; step++) {
      int port = FIRST + (start + step) % COUNT;
      try {
        RESERVED.add(new DatagramSocket(port, loopback));
        new ServerSocket(port, 1, loopback).close();
        return port;
      } catch (BindException taken) {
        // Someone else has this one, so the next is tried.
      }
    }
    throw new BindException("no port from " + FIRST + " to " + (FIRST + COUNT - 1) + " is free");
  }
}
