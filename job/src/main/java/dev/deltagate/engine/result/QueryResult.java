package dev.deltagate.engine.result;

import static java.util.Objects.requireNonNull;

import dev.deltagate.engine.dataflow.CompiledQuery;
import dev.deltagate.engine.dataflow.Dataflow;
import dev.deltagate.engine.dataflow.Port;
import dev.deltagate.engine.dataflow.ResendRequest;
import dev.deltagate.engine.state.Cell;
import dev.deltagate.engine.state.Store;
import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.model.delta.Deltas;
import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.model.value.Digest;
import dev.deltagate.model.value.Row;
import dev.deltagate.savepoint.Manifest;
import dev.deltagate.savepoint.ResultSummary;
import dev.deltagate.savepoint.SinkSummary;
import java.util.Arrays;
import java.util.Map;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * One query's result as the engine stores it: its rows, and a header that says what its sinks have
 * been sent. The {@link Publisher} decides what they are sent next.
 */
final class QueryResult {
  private final CompiledQuery query;
  private final Store store;
  private final OutputState output;
  private final ResultRows rows;
  private final Stamper stamper;
  private final Publisher publisher;

  QueryResult(
      Dataflow dataflow,
      int index,
      ResendRequest resend,
      Store store,
      BiConsumer<Integer, Deltas> out,
      @Nullable CopyFeedBuffer served) {
    this.query = dataflow.queries().get(index);
    this.store = store;
    byte[] saved = header(store, query.name()).value();
    if (saved == null) {
      output = new OutputState();
      rows = emptyRows();
      stamper =
          new Stamper(query, query.version(), resend.sinkEpochs().getOrDefault(query.name(), 0L));
    } else {
      ByteReader in = new ByteReader(saved);
      output = OutputState.read(in);
      output.requireSinkOrderKept(query);
      String version = in.readString();
      ResultRows restored = new ResultRows(store, query.name(), version, ResultSchema.read(in), in);
      // A header of format 1 ends here.
      if (in.hasMore()) {
        output.readAdditions(in);
      }
      stamper = in.hasMore() ? Stamper.read(query, in) : new Stamper(query, version, 0);
      rows = version.equals(query.version()) ? restored : replace(restored);
    }
    if (stamper.request(resend.epochOf(query.name()))) {
      // The error record may be among what the resend discards from a spool.
      output.forgetErrorSent();
    }
    if (query.everyWrite() && rows.writes.isEmpty() && !rows.touched.isEmpty()) {
      // The result changed under another mode, which did not record the single writes.
      output.missTransactions();
    }
    if (stamper.isResendDue()) {
      output.hold();
    }
    this.publisher =
        new Publisher(
            dataflow,
            index,
            store,
            rows,
            output,
            stamper,
            out,
            new CopyFeeder(query, index, store, served));
  }

  private ResultRows emptyRows() {
    return new ResultRows(store, query.name(), query.version(), query.plan().schema(), null);
  }

  /** After an edit: keeps what the sinks hold of the old version's rows, and starts from none. */
  private ResultRows replace(ResultRows old) {
    if (!old.writes.isEmpty()) {
      output.missTransactions();
    }
    if (output.isCurrent()) {
      new FormerResult(store, query.name(), old.schema()).keep(old);
    }
    output.replaceVersion(old.schema());
    old.free();
    return emptyRows();
  }

  /** Frees the state of a query that the pipeline no longer has. */
  static void free(Store store, String name) {
    Cell header = header(store, name);
    ByteReader in = new ByteReader(requireNonNull(header.value()));
    OutputState.read(in);
    ResultRows rows = new ResultRows(store, name, in.readString(), ResultSchema.read(in), in);
    rows.free();
    new FormerResult(store, name, rows.schema()).free();
    store.set(header, null);
    store.set(CopyFeeder.cell(store, name), null);
  }

  private static Cell header(Store store, String name) {
    return store.cell(Digest.of("query\0" + name), CompiledQuery.bucket(name), new byte[0]);
  }

  ResultSummary save() {
    rows.settle(output.isCurrent());
    ByteWriter out = new ByteWriter();
    output.write(out);
    rows.schema().write(out.writeString(query.version()));
    rows.save(out);
    output.writeAdditions(out);
    stamper.write(out);
    Cell header = header(store, query.name());
    if (!Arrays.equals(header.value(), out.toArray())) {
      store.set(header, out.toArray());
    }
    return new ResultSummary(
        Manifest.FORMAT,
        query.name(),
        query.version(),
        stamper.version(),
        rows.schema().keyNames(),
        rows.count(),
        output.error(),
        isInError() ? publisher.errorRow() : "",
        query.skipsErrors() ? rows.errors.count() : 0,
        query.skipsErrors() && rows.errors.count() > 0
            ? rows.errors.list(false).stream()
                .findFirst()
                .map(first -> first.message() + " (" + first.row() + ")")
                .orElse("")
            : "",
        ResultSummary.columnsOf(rows.schema()),
        output.lastResync(),
        query.sinks().stream()
            .map(sink -> new SinkSummary(sink.name(), sink.destination(), 0, Map.of()))
            .toList());
  }

  /** Stores the rows that wait on the heap. */
  void release() {
    rows.settle(output.isCurrent());
    rows.touched.spill();
  }

  void markSkipped(Cursors cursors) {
    stamper.markSkipped(cursors);
  }

  Publisher publisher() {
    return publisher;
  }

  boolean isInError() {
    return !output.error().isEmpty();
  }

  void accept(int port, Row row, long weight) {
    switch (port) {
      case Port.ROW -> rows.add(row, weight, output.isCurrent());
      case Port.ERROR -> rows.errors.add(row, weight);
      default -> rows.writes.add(row.bytes());
    }
  }
}
