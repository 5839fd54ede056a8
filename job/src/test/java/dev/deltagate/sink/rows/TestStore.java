package dev.deltagate.sink.rows;

import java.util.List;
import java.util.Map;

/** A real server behind a {@link RowStoreSink}, as a user sees it. */
interface TestStore {
  /**
   * The settings of a sink that writes the index or keys of this name, by the column {@code id}.
   */
  Map<String, String> settings(String name);

  /** The rows that a reader finds, in canonical form and order. */
  List<String> rows(String name);

  /** Removes the rows behind the sink's back. */
  void lose(String name);

  /** Makes the store reject {@link #rejected}, and take {@code {"n": 1}}. */
  void restrict(String name);

  /** A document that the store rejects. */
  String rejected();

  /** Makes the store take what it has rejected. */
  void relax(String name);
}
