package dev.deltagate.sink;

import dev.deltagate.settings.Settings;

/**
 * Adds a type of sink. A jar names its factories in {@code
 * META-INF/services/dev.deltagate.sink.SinkFactory}.
 */
public interface SinkFactory {
  /** The sink's {@code type} in a pipeline file, in lower case. */
  String type();

  /**
   * Reads the sink's keys, less {@code type}, {@code progress}, {@code spool} and {@code
   * dead-letter}.
   */
  SinkSpec create(Settings settings);
}
