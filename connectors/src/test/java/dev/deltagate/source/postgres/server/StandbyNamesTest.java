package dev.deltagate.source.postgres.server;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class StandbyNamesTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "*                          | deltagate | true",
        "\"*\"                      | deltagate | true",
        "any 2(a,*)                 | deltagate | true",
        "FIRST 1 (a, DeltaGate)     | deltagate | true",
        "2 (a, \"DELTAGATE\")       | deltagate | true",
        "a, \"my \"\"app\"\", (1)\" | my \"app\", (1) | true",
        "7                          | 7         | true",
        "''                         | deltagate | false",
        "ANY 1 (a, deltagate2)      | deltagate | false",
        "\"a,*\", \"a deltagate\"   | deltagate | false",
        "FIRST 1 (a)                | first     | false",
        "1 (a)                      | 1         | false"
      })
  void matchesAsTheServerDoes(String setting, String application, boolean matches) {
    assertThat(StandbyNames.problem(setting, application).isPresent()).isEqualTo(matches);
  }
}
