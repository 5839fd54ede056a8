package dev.deltagate.flink;

import dev.deltagate.engine.exchange.Page;
import dev.deltagate.engine.exchange.WaitingPages;
import dev.deltagate.engine.state.LargeValues;
import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.codec.Codec;
import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.delta.Deltas;
import dev.deltagate.wire.WireType;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.function.Consumer;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.util.OutputTag;

/**
 * Heads a Flink task to which one or more sinks are chained. It joins the pieces in which deltas
 * travel, and hands them to their sink.
 */
final class SinkRouter extends AbstractStreamOperator<Deltas>
    implements OneInputStreamOperator<SinkRouter.Piece, Deltas> {
  private static final long serialVersionUID = 1L;
  private static final WireType<Piece> PIECES = new WireType<>(Piece.class, new Piece.Format());
  static final Codec<Deltas> DELTAS = new Deltas.Format();

  private final List<JobSpec.Route> routes;
  private transient WaitingPages waiting;
  private transient Map<Integer, Destination> destinations;

  /**
   * All or some of the bytes of one {@link Deltas}.
   *
   * @param route an index in {@link JobSpec#routes}
   * @param length how many bytes all the pieces have together
   */
  @SuppressWarnings("ArrayRecordComponent") // Neither compared nor changed.
  public record Piece(int route, int length, byte[] bytes) {
    /** The form on the network. */
    public static final class Format implements Codec<Piece> {
      private static final long serialVersionUID = 1L;

      @Override
      public void write(Piece piece, ByteWriter out) {
        out.writeUnsigned(piece.route).writeUnsigned(piece.length).writeSized(piece.bytes);
      }

      @Override
      public Piece read(ByteReader in) {
        return new Piece(in.readCount(), in.readCount(), in.readSized());
      }
    }
  }

  private record Destination(OutputTag<Deltas> tag, Queue<WaitingPages.Entry> pieces) {}

  SinkRouter(List<JobSpec.Route> routes) {
    this.routes = routes;
  }

  /** The results' side output to a route's task. */
  static OutputTag<Piece> inputOf(JobSpec.Route route) {
    return new OutputTag<>("sink task " + route.task(), PIECES);
  }

  /** The side output to a route's sink or stream. */
  static OutputTag<Deltas> outputOf(JobSpec.Route route) {
    return new OutputTag<>("query " + route.query() + " sink " + route.sink(), WireType.DELTAS);
  }

  /** Sends deltas on a route, by way of an operator's deferred output. */
  static void send(int route, Deltas deltas, DeferredOutput output, Consumer<Piece> pieces) {
    long estimate = 0;
    for (Delta delta : deltas.items()) {
      estimate += delta.sizeBytes();
    }
    ByteWriter encoded = new ByteWriter(Math.toIntExact(estimate + estimate / 64 + 1024));
    DELTAS.write(deltas, encoded);
    int length = encoded.size();
    Consumer<byte[]> sender = bytes -> pieces.accept(new Piece(route, length, bytes));
    Page.cut(encoded.buffer(), length, bytes -> output.send(bytes, sender));
  }

  @Override
  public void open() {
    waiting = StoreOperator.newWaitingPages(getContainingTask());
    destinations = new HashMap<>();
  }

  @Override
  public void processElement(StreamRecord<Piece> record) {
    Piece piece = record.getValue();
    Destination to =
        destinations.computeIfAbsent(
            piece.route, route -> new Destination(outputOf(routes.get(route)), new ArrayDeque<>()));
    to.pieces.add(waiting.put(piece.bytes));
    if ((long) to.pieces.size() * Page.PIECE_BYTES >= piece.length) {
      LargeValues.Work turn = LargeValues.beginWork();
      try (turn) {
        List<Delta> items =
            new ArrayList<>(DELTAS.decode(waiting.join(to.pieces, piece.length)).items());
        output.collect(to.tag, new StreamRecord<>(new Deltas(items)));
        // Flink's operators keep their last record, which would hold a large row for each sink.
        items.clear();
      }
    }
  }

  @Override
  public void close() throws Exception {
    super.close();
    if (waiting != null) {
      waiting.close();
    }
  }
}
