package dev.deltagate.source.debezium;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DistinctKeysTest {
  private static final int KEYS = 2000;

  /** With room for 20 keys, these reach every depth from memory to the third. */
  @ParameterizedTest
  @ValueSource(ints = {0, 19, 20, 150, 700, KEYS - 1})
  void aKeyIsSharedOnlyIfItsRowsDiffer(int repeated) throws IOException {
    assertThat(anyShared(repeated, repeated)).isFalse();
    assertThat(anyShared(repeated, -1)).isTrue();
  }

  private static boolean anyShared(int lastKey, int lastRowHash) throws IOException {
    try (DistinctKeys keys = new DistinctKeys(20)) {
      for (int key = 0; key < KEYS; key++) {
        keys.add("key " + key, key);
      }
      keys.add("key " + lastKey, lastRowHash);
      return keys.anyShared();
    }
  }
}
