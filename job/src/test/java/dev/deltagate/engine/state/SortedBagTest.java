package dev.deltagate.engine.state;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.deltagate.problem.DeltagateException;
import java.util.Arrays;
import java.util.Iterator;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Random;
import java.util.TreeMap;
import org.apache.flink.runtime.state.KeyGroupRangeAssignment;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SortedBagTest {
  private static final byte[] KEY = {7};

  @ParameterizedTest
  @CsvSource({"1, 4, 3000", "2, 60, 20000000", "3, 900, 9000", "4, 3000, 100000"})
  void agreesWithASortedMap(long seed, int longestItem, long cacheBytes) {
    Random random = new Random(seed);
    MemoryBackend backend = new MemoryBackend();
    Store store = new Store(backend, cacheBytes, true);
    TreeMap<byte[], Long> twin = new TreeMap<>(Arrays::compareUnsigned);
    for (int step = 0; step < 4000 || !twin.isEmpty(); step++) {
      SortedBag bag = new SortedBag(store, 16, 3, KEY);
      byte[] item = new byte[random.nextInt(longestItem)];
      for (int i = 0; i < item.length; i++) {
        item[i] = (byte) (random.nextInt(12) * 23);
      }
      long weight = 1L + random.nextInt(3);
      if (!twin.isEmpty() && (step >= 4000 || random.nextInt(4) == 0)) {
        item = Objects.requireNonNullElse(twin.ceilingKey(item), twin.lastKey());
        weight = -1 - random.nextLong(twin.get(item));
      }
      long now = twin.merge(item, weight, Long::sum);
      twin.remove(item, 0L);
      assertThat(bag.add(item, weight)).isEqualTo(now);
      if (step % 97 == 0 && !twin.isEmpty()) {
        assertSame(bag, twin, item);
      }
    }
    store.flush();
    assertThat(backend.size()).as("entries left by an empty bag").isZero();
  }

  private static void assertSame(SortedBag bag, NavigableMap<byte[], Long> twin, byte[] probe) {
    long rank = twin.headMap(probe).values().stream().mapToLong(Long::longValue).sum();
    assertThat(bag.rank(probe)).isEqualTo(rank);
    assertThat(bag.first()).isEqualTo(twin.firstKey());
    assertThat(bag.last()).isEqualTo(twin.lastKey());
    assertThat(bag.total()).isEqualTo(twin.values().stream().mapToLong(Long::longValue).sum());
    Iterator<Map.Entry<byte[], Long>> expected = twin.tailMap(probe).entrySet().iterator();
    bag.visitFrom(
        rank,
        (item, weight, at) -> {
          Map.Entry<byte[], Long> next = expected.next();
          assertThat(Arrays.equals(item, next.getKey()) && weight == next.getValue()).isTrue();
          return true;
        });
    assertThat(expected.hasNext()).isFalse();
  }

  @Test
  void stopsAtARetractionOfWhatItDoesNotHold() {
    SortedBag bag = new SortedBag(new Store(new MemoryBackend(), 1 << 20, true), 16, 0, KEY);
    bag.add(new byte[] {1}, 1);
    assertThatThrownBy(() -> bag.add(new byte[] {2}, -1))
        .isInstanceOf(DeltagateException.class)
        .hasMessageContaining("inconsistent");
  }

  @Test
  void bucketsAndOwnersMatchFlinksKeyGroups() {
    for (int workers = 1; workers <= Buckets.COUNT; workers++) {
      for (int worker = 0; worker < workers; worker++) {
        var range =
            KeyGroupRangeAssignment.computeKeyGroupRangeForOperatorIndex(
                Buckets.COUNT, workers, worker);
        assertThat(Buckets.first(worker, workers)).isEqualTo(range.getStartKeyGroup());
        assertThat(Buckets.owner(range.getEndKeyGroup(), workers)).isEqualTo(worker);
      }
    }
  }
}
