package dev.deltagate.engine.operator;

import static java.util.Objects.requireNonNull;

import dev.deltagate.engine.dataflow.Dataflow;
import dev.deltagate.engine.dataflow.Node;
import dev.deltagate.engine.dataflow.Port;
import dev.deltagate.engine.dataflow.RunningNodes;
import dev.deltagate.engine.exchange.Fanout;
import dev.deltagate.engine.exchange.PageMerger;
import dev.deltagate.engine.exchange.PageSender;
import dev.deltagate.engine.exchange.RowOutput;
import dev.deltagate.engine.state.Buckets;
import dev.deltagate.engine.state.Store;
import dev.deltagate.model.catalog.FunctionServer;
import dev.deltagate.model.value.Row;
import dev.deltagate.plan.Relation;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** One worker's share of the stateful nodes of one level. */
public final class LevelWorker implements PageMerger.TickConsumer {
  private final Dataflow dataflow;
  private final int level;
  private final int firstBucket;
  private final int endBucket;
  private final Store store;
  private final PageSender pages;
  private final @Nullable IncrementalOperator[] operators;
  private final List<NettedOutput> netted = new ArrayList<>();
  private final BitSet unflushed = new BitSet();
  private final BitSet inOpenTick = new BitSet();

  /** The indexes of each join's two sides, by the join's. */
  private final Map<Integer, int[]> sides = new TreeMap<>();

  /** The recursions that this worker runs, by their index. */
  private final Map<Integer, Loop> loops = new TreeMap<>();

  private final Function<String, FunctionServer> servers;
  private boolean started;

  /** {@code servers} gives the server of each source that computes functions. */
  public LevelWorker(
      Dataflow dataflow,
      int level,
      int worker,
      Store store,
      PageSender pages,
      Function<String, FunctionServer> servers) {
    this.servers = servers;
    this.dataflow = dataflow;
    this.level = level;
    this.firstBucket = Buckets.first(worker, dataflow.workers(level));
    this.endBucket = Buckets.first(worker + 1, dataflow.workers(level));
    this.store = store;
    this.pages = pages;
    this.operators = new IncrementalOperator[dataflow.nodes().size()];
    for (int i = 0; i < operators.length; i++) {
      if (node(i).level() == level
          && !(node(i).relation() instanceof Relation.Join)
          && !(node(i).relation() instanceof Relation.Recursion)) {
        operators[i] = operator(i);
        inOpenTick.set(i);
      }
    }
    sides.forEach((join, both) -> join(join, output(node(join))).listen());
  }

  private RowOutput output(Node join) {
    Fanout fanout = Fanout.of(dataflow, join, pages);
    if (!NettedOutput.pays(join)) {
      return fanout;
    }
    NettedOutput output = new NettedOutput(fanout);
    netted.add(output);
    return output;
  }

  private IncrementalOperator operator(int index) {
    Node node = node(index);
    if (node.relation() instanceof Relation.Side side) {
      for (Node.Edge edge : node.edges()) {
        sides.computeIfAbsent(edge.target(), join -> new int[2])[side.side()] = index;
      }
      return new JoinSide(side.side(), store, node.space());
    }
    Fanout output = Fanout.of(dataflow, node, pages);
    if (node.relation() instanceof Relation.Timed timed) {
      return new ClockOperator(timed, store, node.space(), firstBucket, endBucket, output);
    } else if (node.relation() instanceof Relation.ServerCall call) {
      return new ServerCallOperator(
          call, store, node.space(), servers.apply(call.function().source()), output);
    } else if (node.relation() instanceof Relation.Window window) {
      return new WindowOperator(window, store, node.space(), firstBucket, endBucket, output);
    }
    return node.relation() instanceof Relation.Aggregate aggregate
        ? new AggregateOperator(aggregate, store, node.space(), firstBucket, endBucket, output)
        : new TopKOperator((Relation.TopK) node.relation(), store, node.space(), output);
  }

  private JoinOperator join(int index, RowOutput output) {
    List<JoinSide> both =
        Arrays.stream(requireNonNull(sides.get(index)))
            .mapToObj(side -> (JoinSide) requireNonNull(operators[side]))
            .toList();
    return new JoinOperator(
        (Relation.Join) node(index).relation(), both, store, node(index).space(), output);
  }

  private Node node(int index) {
    return dataflow.nodes().get(index);
  }

  /** Frees what an edit has left unused, and brings new queries up to date on what they share. */
  private void start() {
    started = true;
    RunningNodes runningNodes = new RunningNodes(dataflow, store, firstBucket, endBucket);
    runningNodes.abandoned().forEach(this::free);
    startLoops();
    sides.forEach(
        (index, both) -> {
          Node node = node(index);
          if (!runningNodes.servesAll(node)
              && Arrays.stream(both).anyMatch(side -> runningNodes.keeps(node(side)))) {
            JoinOperator join =
                join(index, Fanout.toNewQueries(dataflow, node, pages, runningNodes));
            IntStream.range(firstBucket, endBucket).forEach(join::replay);
          }
        });
    runningNodes.save(dataflow.nodes().stream().filter(node -> node.level() == level).toList());
  }

  /**
   * A loop reads its state when it is made, so that comes after what an edit left has been freed.
   */
  private void startLoops() {
    for (int i = 0; i < operators.length; i++) {
      Node node = node(i);
      if (node.level() == level
          && node.relation() instanceof Relation.Recursion recursion
          && node.loopBucket() >= firstBucket
          && node.loopBucket() < endBucket) {
        RecursionOperator operator =
            new RecursionOperator(
                recursion,
                store,
                node.space(),
                node.loopBucket(),
                Fanout.of(dataflow, node, pages));
        operators[i] = operator;
        loops.put(i, new Loop(i, node, operator, store, index -> requireNonNull(operators[index])));
      }
    }
    pages.keepLocal(
        (target, port, key, row, weight) -> loop(target).add(target, port, key, row, weight));
  }

  private Loop loop(int member) {
    return requireNonNull(loops.get(node(member).loop()));
  }

  private void free(long space) {
    for (int bucket = firstBucket; bucket < endBucket; bucket++) {
      for (int i = 0; i < IncrementalOperator.SPACES; i++) {
        store.clear(space + i, bucket);
      }
    }
  }

  @Override
  public void accept(int target, int port, int bucket, byte[] key, Row row, long weight) {
    if (!started) {
      start();
    }
    requireNonNull(operators[target]).apply(port, bucket, key, row, weight);
    if (node(target).loop() >= 0 && port != Port.CLOCK) {
      loop(target).read(row, weight);
    }
    unflushed.set(target);
    inOpenTick.set(target);
  }

  @Override
  public void advance(long next) {
    flush();
    for (int i = inOpenTick.nextSetBit(0); i >= 0; i = inOpenTick.nextSetBit(i + 1)) {
      if (operators[i] != null) {
        operators[i].endTick();
      }
    }
    inOpenTick.clear();
    loops.values().forEach(Loop::run);
    pages.advance(next);
  }

  /** Has the operators emit what they have put off. */
  public void flush() {
    if (!started) {
      start();
    }
    for (int i = unflushed.nextSetBit(0); i >= 0; i = unflushed.nextSetBit(i + 1)) {
      requireNonNull(operators[i]).flush();
    }
    unflushed.clear();
    netted.forEach(NettedOutput::flush);
    loops.values().forEach(Loop::flush);
  }
}
