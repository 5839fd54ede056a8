package dev.deltagate.engine.exchange;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class WaitingPagesTest {
  @Test
  void pagesPastTheBudgetComeBackFromDisk(@TempDir Path folder) throws IOException {
    Random random = new Random(1);
    ArrayDeque<Map.Entry<WaitingPages.Entry, byte[]>> held = new ArrayDeque<>();
    try (WaitingPages pages = new WaitingPages(folder, 3000)) {
      for (int step = 0; step < 500 || !held.isEmpty(); step++) {
        if (step < 500 && (held.isEmpty() || random.nextInt(100) < 55)) {
          byte[] page = new byte[1 + random.nextInt(2000)];
          random.nextBytes(page);
          held.add(Map.entry(pages.put(page.clone()), page));
        } else {
          assertThat(pages.take(held.peek().getKey())).isEqualTo(held.remove().getValue());
        }
      }
    }
    assertThat(folder).isEmptyDirectory();
  }
}
