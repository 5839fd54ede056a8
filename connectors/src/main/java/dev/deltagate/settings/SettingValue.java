package dev.deltagate.settings;

import java.util.List;
import java.util.Map;

/** A value in a settings file, with the line on which it stands (0 if it was made in code). */
sealed interface SettingValue {
  int line();

  record Scalar(String text, int line) implements SettingValue {}

  record Sequence(List<SettingValue> items, int line) implements SettingValue {}

  /** Keys in the file's order. A key with no value is an empty mapping. */
  record Mapping(Map<String, SettingValue> entries, Map<String, Integer> keyLines, int line)
      implements SettingValue {}
}
