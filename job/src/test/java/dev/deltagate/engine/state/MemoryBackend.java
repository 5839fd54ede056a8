package dev.deltagate.engine.state;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** A backend on the heap, which can be copied as a checkpoint is. */
public class MemoryBackend implements Backend {
  private record Shard(long space, int bucket) {}

  private final Map<Shard, TreeMap<byte[], byte[]>> shards = new HashMap<>();

  /** Adds a copy of another backend's entries. */
  public MemoryBackend addAll(MemoryBackend other, int worker, int workers) {
    other.shards.forEach(
        (shard, entries) -> {
          if (Buckets.owner(shard.bucket, workers) == worker) {
            entries(shard.space, shard.bucket).putAll(entries);
          }
        });
    return this;
  }

  public long size() {
    return shards.values().stream().mapToLong(Map::size).sum();
  }

  @Override
  public byte[] get(long space, int bucket, byte[] key) {
    return entries(space, bucket).get(key);
  }

  @Override
  public void write(long space, int bucket, List<Cell> cells) {
    cells.forEach(cell -> entries(space, bucket).compute(cell.key(), (key, old) -> cell.value()));
  }

  @Override
  public void scan(long space, int bucket, Visitor visitor) {
    entries(space, bucket)
        .entrySet()
        .removeIf(entry -> !visitor.visit(entry.getKey(), entry.getValue()));
  }

  private Map<byte[], byte[]> entries(long space, int bucket) {
    return shards.computeIfAbsent(new Shard(space, bucket), unused -> new TreeMap<>(KEY_ORDER));
  }
}
