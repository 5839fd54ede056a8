package dev.deltagate.sink.rows;

import static org.assertj.core.api.Assertions.assertThat;

import dev.deltagate.model.delta.Delta;
import dev.deltagate.testing.SinkFeed;
import org.junit.jupiter.api.Test;

/** What holds for the stores that cannot commit rows together with their position. */
abstract class SearchCase extends RowStoreCase {
  @Test
  void aHalfWrittenBatchMustBeReplayedAsItWas() throws Exception {
    feed = reopened("max-bytes: 400000");
    feed.send(feed.snapshot("a", doc(1)));
    Delta.Part large = feed.change(manyRows(4));
    feed.write(SinkFeed.part(large, 0, 4));
    feed.close();
    assertThat(store().rows(name)).hasSize(5);
    assertThat(feed.sink().position(feed.sinkQuery())).contains(large.stamp().position());

    try (SinkFeed fork = new SinkFeed(folder, yaml(""))) {
      var unused = fork.snapshot("a", doc(1));
      assertRefused(() -> fork.send(fork.change("other", doc(1))), "was being written up to");
    }
    feed.send(SinkFeed.part(large, 0, 4), SinkFeed.part(large, 4, 5), feed.change("k0", null));
    assertEqualsResult();
  }
}
