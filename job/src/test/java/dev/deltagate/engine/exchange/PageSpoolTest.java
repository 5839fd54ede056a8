package dev.deltagate.engine.exchange;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PageSpoolTest {
  @Test
  void pagesPastTheBudgetComeBackFromDisk(@TempDir Path folder) throws IOException {
    Random random = new Random(1);
    ArrayDeque<Map.Entry<PageSpool.Entry, byte[]>> held = new ArrayDeque<>();
    try (PageSpool spool = new PageSpool(folder, 3000)) {
      for (int step = 0; step < 500 || !held.isEmpty(); step++) {
        if (step < 500 && (held.isEmpty() || random.nextInt(100) < 55)) {
          byte[] page = new byte[1 + random.nextInt(2000)];
          random.nextBytes(page);
          held.add(Map.entry(spool.put(page.clone()), page));
        } else {
          assertThat(spool.take(held.peek().getKey())).isEqualTo(held.remove().getValue());
        }
      }
    }
    assertThat(folder).isEmptyDirectory();
  }
}
