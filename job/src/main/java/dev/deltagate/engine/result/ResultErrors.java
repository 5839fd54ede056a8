package dev.deltagate.engine.result;

import dev.deltagate.engine.state.SortedBag;
import dev.deltagate.engine.state.Store;
import dev.deltagate.model.delta.Footer;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.Value;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The rows of one result that cannot be computed. Each is a message, and the name of the row. */
final class ResultErrors {
  /** The spaces that it uses besides that of the errors themselves, which format 1 fixed. */
  static final int SPACES = SortedBag.SPACES;

  private static final int MOST_LISTED = 100;
  private static final byte[] ALL = new byte[0];
  private static final byte[] FATAL = {0};
  private static final byte[] ADDED = {1};
  private static final byte[] REMOVED = {2};

  private final Store store;
  private final long space;
  private final long extraSpace;
  private final int bucket;
  private long count;

  /** False only if nothing has been added or removed since the last batch. */
  private boolean touched = true;

  ResultErrors(Store store, long space, long extraSpace, int bucket, long count) {
    this.store = store;
    this.space = space;
    this.extraSpace = extraSpace;
    this.bucket = bucket;
    this.count = count;
  }

  /** An error without a row's name is one that makes the whole result unusable. */
  void add(Row error, long weight) {
    count += weight;
    if (error.isNull(1)) {
      extra(FATAL).add(error.bytes(), weight);
      return;
    }
    all().add(error.bytes(), weight);
    touched = true;
    SortedBag opposite = extra(weight > 0 ? REMOVED : ADDED);
    long undone = Math.min(Math.abs(weight), opposite.weight(error.bytes()));
    if (undone > 0) {
      opposite.add(error.bytes(), -undone);
    }
    if (undone < Math.abs(weight)) {
      extra(weight > 0 ? ADDED : REMOVED).add(error.bytes(), Math.abs(weight) - undone);
    }
  }

  long count() {
    return count;
  }

  /** One error that keeps the result from being published, if there is any. */
  @Nullable Row holding(boolean skipsErrors) {
    if (count == 0) {
      return null;
    }
    SortedBag fatal = extra(FATAL);
    return !fatal.isEmpty()
        ? Row.of(Row.wrap(fatal.first()).get(0), Value.of(""))
        : skipsErrors ? null : Row.wrap(all().first());
  }

  /** Whether they differ from those at the last batch. */
  boolean haveChanged() {
    return touched && !(extra(ADDED).isEmpty() && extra(REMOVED).isEmpty());
  }

  /** The first errors; with {@code onlyNew}, of those that have come since the last batch. */
  List<Footer.Omission> list(boolean onlyNew) {
    List<Footer.Omission> listed = new ArrayList<>();
    (onlyNew ? extra(ADDED) : all())
        .forEach(
            (item, copies, rank) -> {
              Row error = Row.wrap(item);
              listed.add(new Footer.Omission(error.get(0).asString(), error.get(1).asString()));
              return listed.size() < MOST_LISTED;
            });
    return listed;
  }

  void markPublished() {
    for (byte[] key : touched ? List.of(ADDED, REMOVED) : List.<byte[]>of()) {
      for (SortedBag bag = extra(key); !bag.isEmpty(); ) {
        bag.add(bag.first(), -bag.weight(bag.first()));
      }
    }
    touched = false;
  }

  private SortedBag all() {
    return new SortedBag(store, space, bucket, ALL);
  }

  private SortedBag extra(byte[] key) {
    return new SortedBag(store, extraSpace, bucket, key);
  }
}
