package dev.deltagate.api;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import java.util.HexFormat;
import java.util.List;
import org.junit.jupiter.api.Test;

class BatchTest {
  /**
   * Users keep batches in their own jobs' state. These bytes are as format 1's release wrote them.
   */
  @Test
  void readsABatchOfFormat1() {
    Batch stored =
        new Batch.Format()
            .decode(
                HexFormat.of()
                    .parseHex(
                        "0170017101016e0104494e543404696e743400000001000101010264622000027631026462010264621000071f0a0000010002092a01"));

    for (Batch batch :
        List.of(stored, new Batch.Format().decode(new Batch.Format().encode(stored)))) {
      assertThat(batch.events())
          .extracting(RowEvent::id, event -> event.value().getLong("n"))
          .containsExactly(tuple("db=0/20:0", 42L));
      assertThat(batch.xid()).contains(7L);
      assertThat(batch.isLast()).isTrue();
    }
  }
}
