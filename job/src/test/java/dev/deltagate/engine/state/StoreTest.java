package dev.deltagate.engine.state;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class StoreTest {
  private record Key(long space, int bucket, int number) {
    Cell in(Store store) {
      return store.cell(space, bucket, Integer.toString(number).getBytes(StandardCharsets.UTF_8));
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 3_000, 40_000, 400_000, 4_000_000, 1 << 30})
  void itActsAsAMapUnderAnyBudget(int budgetBytes) {
    Random random = new Random(budgetBytes);
    MemoryBackend backend = new MemoryBackend();
    Store store = new Store(backend, budgetBytes, true);
    Map<Key, byte[]> expected = new HashMap<>();
    for (int step = 0; step < 60_000; step++) {
      Key key =
          new Key((long) random.nextInt(2) << 63, 127 * random.nextInt(2), random.nextInt(200));
      Cell cell = key.in(store);
      assertThat(Arrays.equals(cell.value(), expected.get(key))).as("step %d", step).isTrue();
      byte[] value = new byte[random.nextInt(random.nextInt(2000) == 0 ? 300_000 : 60)];
      random.nextBytes(value);
      // This read may push the cell out before it is set.
      new Key(7, 0, random.nextInt(1000)).in(store);
      store.set(cell, expected.compute(key, (same, old) -> random.nextInt(3) == 0 ? null : value));
      if (random.nextInt(3000) == 0) {
        store.clear(key.space, key.bucket);
        expected.keySet().removeIf(other -> other.space == key.space && other.bucket == key.bucket);
      }
    }
    store.flush();

    Store reopened = new Store(backend, budgetBytes, false);
    assertThat(backend.size()).isEqualTo(expected.size());
    expected.forEach((key, value) -> assertThat(key.in(reopened).value()).isEqualTo(value));
  }

  @Test
  void aKeyIsWrittenOnceAndOneThatComesAndGoesNever() {
    List<Cell> written = new ArrayList<>();
    Backend backend =
        new MemoryBackend() {
          @Override
          public void write(long space, int bucket, List<Cell> cells) {
            written.addAll(cells);
          }
        };
    Store store = new Store(backend, 1 << 20, true);
    for (int length = 1; length <= 50; length++) {
      store.set(new Key(1, 0, 1).in(store), new byte[length]);
      store.set(new Key(1, 0, 2).in(store), length == 50 ? null : new byte[length]);
    }
    store.flush();

    assertThat(written).singleElement().satisfies(cell -> assertThat(cell.value()).hasSize(50));
  }
}
