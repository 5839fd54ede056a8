package dev.deltagate.engine.result;

import dev.deltagate.engine.dataflow.CompiledQuery;
import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.delta.Deltas;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Predicate;

/** Gathers one query's deltas for each of its sinks. */
final class SinkBuffers {
  private static final int BUFFER_BYTES = 128 << 10;

  private final List<CompiledQuery.QuerySink> sinks;
  private final BiConsumer<Integer, Deltas> out;
  private final List<List<Delta>> buffers = new ArrayList<>();
  private final long[] quietSinceMillis;
  private long bytes;

  SinkBuffers(List<CompiledQuery.QuerySink> sinks, BiConsumer<Integer, Deltas> out) {
    this.sinks = sinks;
    this.out = out;
    this.quietSinceMillis = new long[sinks.size()];
    sinks.forEach(sink -> buffers.add(new ArrayList<>()));
  }

  /** Adds a delta for the sinks whose names pass the test. */
  void add(Delta delta, Predicate<String> to) {
    for (int i = 0; i < sinks.size(); i++) {
      if (to.test(sinks.get(i).name())) {
        buffers.get(i).add(delta);
        quietSinceMillis[i] = delta instanceof Delta.Check ? quietSinceMillis[i] : 0;
      }
    }
    bytes += delta.sizeBytes();
    if (bytes >= BUFFER_BYTES) {
      send();
    }
  }

  /** Adds progress for each sink that wants it and has been quiet for long enough, or at once. */
  void addProgress(Delta progress, long nowMillis, boolean atOnce) {
    for (int i = 0; i < sinks.size(); i++) {
      long every = sinks.get(i).progressMillis();
      quietSinceMillis[i] = quietSinceMillis[i] == 0 ? nowMillis : quietSinceMillis[i];
      if (every > 0 && (atOnce || nowMillis - quietSinceMillis[i] >= every)) {
        buffers.get(i).add(progress);
        quietSinceMillis[i] = nowMillis;
        bytes += progress.sizeBytes();
      }
    }
  }

  void send() {
    for (int i = 0; bytes > 0 && i < sinks.size(); i++) {
      if (!buffers.get(i).isEmpty()) {
        out.accept(i, new Deltas(buffers.set(i, new ArrayList<>())));
      }
    }
    bytes = 0;
  }
}
