package dev.deltagate.bench;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * The CPU time of a contender's threads at one moment. Java's threads come from the JVM, since
 * Linux cuts their names short. The compiler's, the collector's and RocksDB's come from {@code
 * /proc}, since the JVM does not list them.
 */
final class ThreadTimes {
  private static final double TICKS_PER_SECOND = 100;

  /** The groups of native threads, by how their names begin. */
  private static final Map<String, String> NATIVE =
      Map.of(
          "C1 Compiler", "JIT compiler",
          "C2 Compiler", "JIT compiler",
          "GC Thread", "GC",
          "VM Thread", "GC",
          "rocksdb:", "RocksDB background");

  private final Map<String, CpuProfile.Use> threads = new HashMap<>();
  private double processSeconds;
  private int count;

  /** Adds a process, with its reply to {@link Control#THREADS}. */
  void add(Jvm process, String reply) {
    processSeconds += process.cpuSeconds();
    String[] entries = reply.split("\t", -1);
    for (int i = 1; i < entries.length; i++) {
      String[] fields = entries[i].split(" ", 3);
      threads.put(
          process.pid() + "/" + fields[0],
          CpuProfile.Use.ofJavaThread(fields[2], Long.parseLong(fields[1]) / 1e9));
    }
    CheckpointFolder.entries(Path.of("/proc", Long.toString(process.pid()), "task"))
        .forEach(this::addNative);
  }

  private void addNative(Path task) {
    String status;
    try {
      status = Files.readString(task.resolve("stat"), StandardCharsets.ISO_8859_1);
    } catch (IOException ended) {
      return;
    }
    count++;
    String name = status.substring(status.indexOf('(') + 1, status.lastIndexOf(')'));
    // After the name, the twelfth and thirteenth fields are the user and system time.
    String[] fields = status.substring(status.lastIndexOf(')') + 2).split(" ", -1);
    double seconds = (Long.parseLong(fields[11]) + Long.parseLong(fields[12])) / TICKS_PER_SECOND;
    NATIVE.forEach(
        (prefix, group) -> {
          if (name.startsWith(prefix)) {
            threads.put(
                task.toString(), new CpuProfile.Use(group, CpuProfile.Role.SUPPORT, seconds));
          }
        });
  }

  /** How many threads the operating system sees. */
  int count() {
    return count;
  }

  /** A thread that has ended meanwhile counts only in the total. */
  CpuProfile since(ThreadTimes earlier) {
    List<CpuProfile.Use> uses = new ArrayList<>();
    threads.forEach(
        (id, use) -> {
          CpuProfile.Use before = earlier.threads.get(id);
          double seconds = use.seconds() - (before == null ? 0 : before.seconds());
          uses.add(new CpuProfile.Use(use.group(), use.role(), seconds));
        });
    return new CpuProfile(uses, processSeconds - earlier.processSeconds);
  }
}
