package dev.deltagate.settings;

import java.util.List;
import java.util.Map;

/** A value in a settings file, with the line on which it stands (0 if it was made in code). */
sealed interface Node {
  int line();

  record Scalar(String text, int line) implements Node {}

  record Sequence(List<Node> items, int line) implements Node {}

  /** Keys in the file's order. A key with no value is an empty mapping. */
  record Mapping(Map<String, Node> entries, Map<String, Integer> keyLines, int line)
      implements Node {}
}
