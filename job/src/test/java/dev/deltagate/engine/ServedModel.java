package dev.deltagate.engine;

import static org.assertj.core.api.Assertions.assertThat;

import dev.deltagate.engine.dataflow.CompiledQuery;
import dev.deltagate.engine.dataflow.Dataflow;
import dev.deltagate.engine.result.CopyFeed;
import dev.deltagate.engine.result.ResultWorker;
import dev.deltagate.model.delta.Checksum;
import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.delta.Event;
import dev.deltagate.model.value.Digest;
import dev.deltagate.model.value.RowHasher;
import java.util.HashMap;
import java.util.Map;

/**
 * Stands in for the served copies, and insists that what they are fed keeps each equal to its
 * result: the rows must have the checksum in each stamp, and no change may be missing between two.
 */
final class ServedModel {
  /** What a copy has. The sum is that of its rows' hashes, or null until new ones have come. */
  record Copy(String version, Integer sum, long rows, int checksum) {}

  private final Dataflow dataflow;
  private final Map<String, Copy> copies;
  private final Map<String, Copy> wholes = new HashMap<>();

  ServedModel(Dataflow dataflow, Map<String, Copy> restored) {
    this.dataflow = dataflow;
    this.copies = new HashMap<>(restored);
    copies.keySet().retainAll(dataflow.versions().keySet());
  }

  Map<String, Copy> save() {
    return Map.copyOf(copies);
  }

  void accept(CopyFeed sent) {
    CopyFeed feed = new CopyFeed.Format().decode(new CopyFeed.Format().encode(sent));
    for (CopyFeed.Item item : feed.items()) {
      if (item.delta() instanceof Delta.Part part) {
        accept(dataflow.queries().get(item.query()), item.role(), part);
      }
    }
    for (int index = 0; feed.reached() != null && index < dataflow.queries().size(); index++) {
      CompiledQuery query = dataflow.queries().get(index);
      if (ResultWorker.owns(dataflow, feed.worker(), query.name())
          && !feed.reached().held().stream().map(CopyFeed.Held::query).toList().contains(index)) {
        Copy copy = copies.get(query.name());
        assertThat(copy.version).as("the copy that readers see").isEqualTo(query.copyVersion());
        assertThat(copy.sum + (int) Digest.of(query.plan().schema().withoutLabels().toString()))
            .isEqualTo(copy.checksum);
      }
    }
  }

  private void accept(CompiledQuery query, CopyFeed.Role role, Delta.Part part) {
    Copy held = copies.get(query.name());
    if (role == CopyFeed.Role.CHANGE) {
      assertThat(
              part.offset() > 0 || part.stamp().before().agreesWith(new Checksum(held.checksum, 0)))
          .as("a change leads on from what the copy has")
          .isTrue();
      copies.put(query.name(), apply(held, query, part));
      return;
    }
    Copy whole =
        apply(
            part.offset() == 0 ? new Copy(query.copyVersion(), 0, 0, 0) : wholes.get(query.name()),
            query,
            part);
    wholes.put(query.name(), whole);
    if (part.last()) {
      assertThat(role != CopyFeed.Role.REBUILT || whole.rows == held.rows)
          .as("the changes have led to the rebuilt rows")
          .isTrue();
      copies.put(query.name(), whole);
    }
  }

  private static Copy apply(Copy copy, CompiledQuery query, Delta.Part part) {
    RowHasher hasher = new RowHasher(query.plan().schema().types());
    boolean current = copy.version.equals(query.copyVersion());
    int sum = current ? copy.sum : 0;
    long rows = copy.rows;
    for (Event event : part.events()) {
      int weight = event.type() == Event.Type.EXIT ? -1 : 1;
      rows += event.previous() == null ? weight : 0;
      sum +=
          current
              ? weight * hasher.hash(event.value())
                  - (event.previous() == null ? 0 : hasher.hash(event.previous()))
              : 0;
    }
    return new Copy(
        copy.version, current ? sum : null, rows, part.stamp().position().checksum().rows());
  }
}
