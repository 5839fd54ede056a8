package dev.deltagate.source.postgres.server;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

class SourceOptionsTest {
  @Test
  void everyPairOfNamesGetsAValidSlotOfItsOwn() {
    List<String> words =
        List.of(
            "a", "A", "a_b", "a-b", "a_", "_b", "b", "b_c", "c", "x".repeat(60), "x".repeat(61));
    List<String> names =
        words.stream()
            .flatMap(p -> words.stream().map(s -> SourceOptions.objectName(p, s)))
            .toList();

    assertThat(names)
        .doesNotHaveDuplicates()
        .allMatch(name -> name.matches("[a-z0-9_]{1,63}"))
        .contains("deltagate_a_b_c");
  }
}
