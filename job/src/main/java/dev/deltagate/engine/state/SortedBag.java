package dev.deltagate.engine.state;

import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import java.util.Arrays;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Byte strings with positive weights, in unsigned order, under one key of a {@link Store}.
 *
 * <p>It is a B-tree that counts: inner pages hold each child's total weight, so finding an item, an
 * item's rank or the item at a rank reads one page a level. The root is the key's own value; other
 * pages are in the next space, under the key and a number. A page goes when it is empty.
 */
public final class SortedBag {
  /** A bag uses the space that it is given and the next. */
  public static final int SPACES = 2;

  private static final int PAGE_BYTES = 2048;
  private static final int LEAST_ENTRIES_TO_SPLIT = 4;

  /** A leaf of this size is split even if each half then has one item. */
  private static final int LARGE_PAGE_BYTES = 64 << 10;

  /** The page that holds the last page number given out, while the root is not a leaf. */
  private static final long COUNTER = 0;

  private final Store store;
  private final Cell root;
  private long itemWeight;

  /** Sees items in order. It must not change the bag. */
  @FunctionalInterface
  public interface Visitor {
    /** {@code rank} is the total weight of earlier items. Returns whether to go on. */
    boolean visit(byte[] item, long weight, long rank);
  }

  /** No key of a space may be a prefix of another. */
  public SortedBag(Store store, long space, int bucket, byte[] key) {
    this(store, store.cell(space, bucket, key));
  }

  private SortedBag(Store store, Cell root) {
    this.store = store;
    this.root = root;
  }

  /** Visits each key of a bucket with its bag, which must not be changed meanwhile. */
  public static void scan(
      Store store, long space, int bucket, BiConsumer<byte[], SortedBag> visitor) {
    store.scan(
        space,
        bucket,
        (key, value) -> {
          Cell root = new Cell(space, bucket, key, 0);
          root.value = value;
          visitor.accept(key, new SortedBag(store, root));
          return true;
        });
  }

  /** The heap that this object holds, which is its root page. */
  public long heldBytes() {
    return root.sizeBytes();
  }

  public boolean isEmpty() {
    return root.value == null;
  }

  public long total() {
    return BagPage.total(rootPage());
  }

  /** Adds to an item's weight, and returns the new weight. */
  public long add(byte[] item, long weight) {
    byte[] page = update(rootPage(), item, weight);
    int middle = splitPoint(page);
    if (middle > 0) {
      ByteWriter entries = new ByteWriter().writeByte(page[0] + 1);
      split(page, middle, new byte[0], newPageNumber(), entries);
      page = entries.toArray();
    }
    while (page[0] > 0) {
      BagPage only = new BagPage(page);
      if (only.next() && only.hasNext()) {
        break;
      }
      page = read(only.child);
      write(only.child, null);
      if (page[0] == 0) {
        write(COUNTER, null);
      }
    }
    store.set(root, page.length == 1 ? null : page);
    return itemWeight;
  }

  /** The total weight of the items that sort before this one, which need not be present. */
  public long rank(byte[] item) {
    long rank = 0;
    BagPage page = new BagPage(rootPage());
    while (!page.isLeaf()) {
      rank += page.seekChild(item);
      page = new BagPage(read(page.child));
    }
    while (page.next() && page.compareTo(item) < 0) {
      rank += page.weight;
    }
    return rank;
  }

  public long weight(byte[] item) {
    return rank(Arrays.copyOf(item, item.length + 1)) - rank(item);
  }

  /** The least item of a bag that is not empty. */
  public byte[] first() {
    return end(false);
  }

  /** The greatest item of a bag that is not empty. */
  public byte[] last() {
    return end(true);
  }

  public void forEach(Visitor visitor) {
    visitFrom(0, visitor);
  }

  /** Visits from the item that covers a rank. */
  public void visitFrom(long rank, Visitor visitor) {
    visit(rootPage(), 0, rank, visitor);
  }

  private boolean visit(byte[] bytes, long firstRank, long from, Visitor visitor) {
    long rank = firstRank;
    for (BagPage page = new BagPage(bytes); page.next(); rank += page.weight) {
      if (rank + page.weight > from
          && !(page.isLeaf()
              ? visitor.visit(page.item(), page.weight, rank)
              : visit(read(page.child), rank, from, visitor))) {
        return false;
      }
    }
    return true;
  }

  private byte[] end(boolean last) {
    for (BagPage page = new BagPage(rootPage()); ; page = new BagPage(read(page.child))) {
      do {
        page.next();
      } while (last && page.hasNext());
      if (page.isLeaf()) {
        return page.item();
      }
    }
  }

  private byte[] update(byte[] bytes, byte[] item, long weight) {
    BagPage page = new BagPage(bytes);
    if (page.isLeaf()) {
      return updateLeaf(page, item, weight);
    }
    page.seekChild(item);
    byte[] child = update(read(page.child), item, weight);
    ByteWriter entries = new ByteWriter();
    int middle = splitPoint(child);
    if (child.length == 1) {
      write(page.child, null);
    } else if (middle > 0) {
      split(child, middle, page.item(), page.child, entries);
    } else {
      write(page.child, child);
      entries.writeSized(page.item()).writeUnsigned(page.weight + weight).writeUnsigned(page.child);
    }
    return page.splice(page.end, entries);
  }

  private byte[] updateLeaf(BagPage page, byte[] item, long weight) {
    int order = -1;
    while (order < 0 && page.next()) {
      order = page.compareTo(item);
    }
    itemWeight = order == 0 ? page.weight + weight : weight;
    if (itemWeight < 0) {
      throw Corruption.of("a row was taken out of an operator that does not hold it");
    }
    return page.spliceItem(order == 0 ? page.end : page.start, item, itemWeight);
  }

  /** The offset of the entry at which an overfull page is split, or 0. */
  private static int splitPoint(byte[] bytes) {
    if (bytes.length <= PAGE_BYTES) {
      return 0;
    }
    int entries = 0;
    for (BagPage page = new BagPage(bytes); page.next(); ) {
      entries++;
    }
    BagPage page = new BagPage(bytes);
    for (int i = 0; i <= entries / 2; i++) {
      page.next();
    }
    int least = page.isLeaf() && bytes.length > LARGE_PAGE_BYTES ? 2 : LEAST_ENTRIES_TO_SPLIT;
    return entries < least ? 0 : page.start;
  }

  /** Stores the halves of a page, and writes their entries for the parent. */
  private void split(byte[] page, int middle, byte[] least, long number, ByteWriter entries) {
    byte[] low = Arrays.copyOf(page, middle);
    byte[] high = Arrays.copyOfRange(page, middle - 1, page.length);
    high[0] = page[0];
    BagPage first = new BagPage(high);
    first.next();
    byte[] boundary = first.item();
    if (first.isLeaf()) {
      BagPage last = new BagPage(low);
      while (last.hasNext()) {
        last.next();
      }
      boundary = Arrays.copyOf(boundary, Arrays.mismatch(last.item(), boundary) + 1);
    }
    long highNumber = newPageNumber();
    write(number, low);
    write(highNumber, high);
    entries.writeSized(least).writeUnsigned(BagPage.total(low)).writeUnsigned(number);
    entries.writeSized(boundary).writeUnsigned(BagPage.total(high)).writeUnsigned(highNumber);
  }

  private long newPageNumber() {
    Cell counter = page(COUNTER);
    long number = counter.value == null ? 1 : new ByteReader(counter.value).readUnsigned() + 1;
    store.set(counter, new ByteWriter(10).writeUnsigned(number).toArray());
    return number;
  }

  private byte[] rootPage() {
    return root.value == null ? BagPage.EMPTY : root.value;
  }

  private byte[] read(long number) {
    byte[] page = page(number).value;
    if (page == null) {
      throw Corruption.of("a page of an operator's state is missing");
    }
    return page;
  }

  private void write(long number, byte @Nullable [] page) {
    store.set(page(number), page);
  }

  private Cell page(long number) {
    byte[] key =
        new ByteWriter(root.key.length + 10).write(root.key).writeUnsigned(number).toArray();
    return store.cell(root.space + 1, root.bucket, key);
  }
}
