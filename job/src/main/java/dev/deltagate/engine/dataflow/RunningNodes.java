package dev.deltagate.engine.dataflow;

import dev.deltagate.engine.state.Store;
import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.codec.Codec;
import dev.deltagate.model.value.Digest;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;

/**
 * Remembers which of a level's nodes were running before this start, and for which queries.
 *
 * <p>After an edit of the pipeline, every level uses this to reach the same answers without asking
 * the others. A node keeps its state if one of the queries that it served is still there unchanged.
 * Likewise an edge has already carried its rows if such a query depends on it. Every bucket holds a
 * copy of the list, so a worker finds one at any parallelism.
 */
public final class RunningNodes {
  private static final long SPACE = Digest.of("roster");
  private static final byte[] KEY = new byte[0];

  private final Dataflow dataflow;
  private final Store store;
  private final int firstBucket;
  private final int endBucket;
  private final Set<Long> spaces = new TreeSet<>();
  private final BitSet unchanged = new BitSet();

  /** Reads what was last saved in a range of buckets. */
  public RunningNodes(Dataflow dataflow, Store store, int firstBucket, int endBucket) {
    this.dataflow = dataflow;
    this.store = store;
    this.firstBucket = firstBucket;
    this.endBucket = endBucket;
    byte[] saved = store.cell(SPACE, firstBucket, KEY).value();
    if (saved != null) {
      ByteReader in = new ByteReader(saved);
      spaces.addAll(readDigests(in));
      Set<Long> queries = Set.copyOf(readDigests(in));
      for (int i = 0; i < dataflow.queries().size(); i++) {
        unchanged.set(i, queries.contains(digest(dataflow.queries().get(i))));
      }
    }
  }

  /** Whether a query has had all of a node's rows and errors. */
  public boolean serves(Node node, int query) {
    return unchanged.get(query) && spaces.contains(node.space());
  }

  public boolean keeps(Node node) {
    return node.queries().stream().anyMatch(query -> serves(node, query));
  }

  public boolean servesAll(Node node) {
    return node.queries().stream().allMatch(query -> serves(node, query));
  }

  /** The first space of each node whose state is not kept. */
  public List<Long> abandoned() {
    Set<Long> abandoned = new TreeSet<>(spaces);
    dataflow.nodes().stream().filter(this::keeps).map(Node::space).forEach(abandoned::remove);
    return List.copyOf(abandoned);
  }

  /** Records, for the next start, that these nodes serve all of their queries. */
  public void save(List<Node> running) {
    ByteWriter out = new ByteWriter();
    writeDigests(running.stream().map(Node::space).toList(), out);
    writeDigests(dataflow.queries().stream().map(RunningNodes::digest).toList(), out);
    byte[] saved = out.toArray();
    if (!Arrays.equals(saved, store.cell(SPACE, firstBucket, KEY).value())) {
      for (int bucket = firstBucket; bucket < endBucket; bucket++) {
        store.set(store.cell(SPACE, bucket, KEY), saved);
      }
    }
  }

  private static long digest(CompiledQuery query) {
    return Digest.of(query.identity());
  }

  private static List<Long> readDigests(ByteReader in) {
    return Codec.readList(in, digest -> digest.readFixed(8));
  }

  private static void writeDigests(List<Long> digests, ByteWriter out) {
    Codec.writeList(digests, out, (digest, o) -> o.writeFixed(digest, 8));
  }
}
