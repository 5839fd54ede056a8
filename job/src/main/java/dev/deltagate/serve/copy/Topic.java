package dev.deltagate.serve.copy;

import java.nio.ByteBuffer;

/** Something that a reader can wait for. A query is named by the digest of its name. */
public sealed interface Topic {
  /** Wakes every reader. */
  Topic EVERYTHING = new Everything();

  /** See {@link #EVERYTHING}. */
  record Everything() implements Topic {}

  /** A worker of the results has closed a tick. */
  record Ticks(int worker) implements Topic {}

  /** A query has a new batch. */
  record Batches(long query) implements Topic {}

  /** A query has a new event with this value in an index. */
  record Matching(long query, FilterIndex index, ByteBuffer value) implements Topic {}
}
