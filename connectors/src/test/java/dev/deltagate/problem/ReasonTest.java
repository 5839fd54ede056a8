package dev.deltagate.problem;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.EOFException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ReasonTest {
  private static final Pattern CONCATENATED =
      Pattern.compile("\\+\\s*[\\w.()]+\\.getMessage\\(\\)|\\.getMessage\\(\\)\\s*\\+");

  @Test
  void anExceptionWithoutAMessageHasItsCausesOrItsName() {
    assertThat(Reason.of(new IOException("disk full"))).isEqualTo("disk full");
    assertThat(Reason.of(new IOException(null, new IOException("reset")))).isEqualTo("reset");
    assertThat(Reason.of(new EOFException())).isEqualTo("EOFException");
  }

  @Test
  void noMessageIsBuiltFromOneThatMayBeNull() throws IOException {
    try (Stream<Path> files = Files.walk(Path.of("src/main/java"))) {
      for (Path file : files.filter(Files::isRegularFile).toList()) {
        assertThat(CONCATENATED.matcher(Files.readString(file)).find())
            .as("%s must use Reason.of", file)
            .isFalse();
      }
    }
  }
}
