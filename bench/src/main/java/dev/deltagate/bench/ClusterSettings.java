package dev.deltagate.bench;

import dev.deltagate.sandbox.Ports;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;

/** The {@code config.yaml} of a Flink cluster on loopback, whose TaskManagers have one slot. */
record ClusterSettings(int restPort) {
  /** The heap of the JobManager and of the client, which hold no state. */
  static final int COORDINATION_MEGABYTES = 512;

  private static final int FRAMEWORK_MEGABYTES = 128;

  static ClusterSettings writeTo(Path folder, Memory taskManager) throws IOException {
    int restPort = Ports.reserve();
    Files.writeString(
        folder.resolve("config.yaml"),
        """
        jobmanager: {rpc: {address: 127.0.0.1, port: %d}, bind-host: 127.0.0.1}
        rest: {address: 127.0.0.1, bind-address: 127.0.0.1, port: %d}
        io.tmp.dirs: %s
        web.tmpdir: %<s
        taskmanager:
          host: 127.0.0.1
          bind-host: 127.0.0.1
          numberOfTaskSlots: 1
          cpu.cores: 1
          memory:
            task: {heap.size: %dm, off-heap.size: 0m}
            framework: {heap.size: %dm, off-heap.size: 128m}
            network: {min: 64m, max: 64m}
            managed.size: %s
            jvm-metaspace.size: 256m
            jvm-overhead: {min: 192m, max: 192m}
        """
            .formatted(
                Ports.reserve(),
                restPort,
                folder,
                taskManager.heapMegabytes() - FRAMEWORK_MEGABYTES,
                FRAMEWORK_MEGABYTES,
                taskManager.managedSize()));
    return new ClusterSettings(restPort);
  }

  /** Whether the JobManager takes connections yet. */
  boolean isListening() throws IOException {
    try {
      new Socket(InetAddress.getLoopbackAddress(), restPort).close();
      return true;
    } catch (ConnectException notYet) {
      return false;
    }
  }
}
