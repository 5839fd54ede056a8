package dev.deltagate.source.debezium.input;

/**
 * What a scan found a queue to hold.
 *
 * @param start the offset of the earliest message that it still has
 * @param end the offset after the last event that the scan visited, or else {@code start}
 * @param compacted whether compaction may have removed messages after {@code start}
 */
public record Extent(
    String queue, EnvelopeQueue.Offset start, EnvelopeQueue.Offset end, boolean compacted) {
  /** Whether retention has removed the queue's first messages. */
  public boolean isCut() {
    return start.value() > 0;
  }

  /** Whether it has every message that was ever written to it. */
  public boolean isWhole() {
    return !isCut() && !compacted;
  }
}
