package dev.deltagate.source.debezium;

/** Hints that several refusals share. */
final class Hints {
  /** A new slot, because a snapshot on an existing one is consistent at no position. */
  static final String NEW_SNAPSHOT =
      "start a Debezium connector with a new name, slot.name and topic.prefix, point the source at"
          + " its topics or files alone, and run with --resync";

  private Hints() {}

  static String declare(String collection, String column, String type) {
    return "under the source's tables: %s:, add columns: {%s: %s}"
        .formatted(collection, column, type);
  }
}
