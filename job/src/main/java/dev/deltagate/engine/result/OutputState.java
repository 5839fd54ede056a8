package dev.deltagate.engine.result;

import dev.deltagate.engine.dataflow.CompiledQuery;
import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.codec.Codec;
import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.problem.DeltagateException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What a query's sinks have been sent so far. It outlives edits of the query. */
final class OutputState {
  /** What the next batch is the difference from. */
  enum Baseline {
    /** The empty result: no version of the query has published. */
    NOTHING,
    /** The rows of the version before an edit, which {@link FormerResult} keeps. */
    FORMER_VERSION,
    /** This version's rows as they were last published, which {@link TouchedKeys} keeps. */
    CURRENT
  }

  /** How far the sinks are behind the last tick. */
  enum Lag {
    NONE,
    /** A tick went by unpublished, so the next batch is a resync. */
    HELD,
    /** As HELD, and what went by included transactions, which the user must be told. */
    MISSED
  }

  private Baseline baseline = Baseline.NOTHING;
  private Lag lag = Lag.NONE;
  private @Nullable ResultSchema formerSchema;
  private boolean hasStart;
  private boolean interrupted;
  private String lastResync = "";
  private String error = "";
  private boolean errorSent;
  private Cursors since = Cursors.NONE;
  private List<String> sinks = List.of();
  private List<Long> destinations = List.of();

  Baseline baseline() {
    return baseline;
  }

  boolean isCurrent() {
    return baseline == Baseline.CURRENT;
  }

  Lag lag() {
    return lag;
  }

  boolean isUpToDate() {
    return isCurrent() && lag == Lag.NONE;
  }

  /** The columns of the former version, if that is the baseline. */
  @Nullable ResultSchema formerSchema() {
    return formerSchema;
  }

  /** Whether a complete result has been published, so that what follows is no snapshot. */
  boolean hasStart() {
    return hasStart;
  }

  /** The error that holds the output, or the empty string. */
  String error() {
    return error;
  }

  /** Whether the last thing that the sinks were sent is an error record. */
  boolean isErrorSent() {
    return errorSent;
  }

  /** The cursors from which the next record leads on. */
  Cursors since() {
    return since;
  }

  /** Whether the query had this sink when it last published. */
  boolean knowsSink(String name) {
    return sinks.contains(name);
  }

  boolean knowsSinks(List<String> names) {
    return sinks.containsAll(names);
  }

  /** Whether DDL has kept the query from seeing every write since it last published. */
  boolean isInterrupted() {
    return interrupted;
  }

  /** The cursors that the last resync led from and to, or the empty string. */
  String lastResync() {
    return lastResync;
  }

  void interrupt() {
    interrupted = true;
    lag = Lag.MISSED;
  }

  void resyncedTo(Cursors cursors) {
    lastResync = "from " + since + " to " + cursors;
  }

  void moveTo(Cursors cursors) {
    since = cursors;
  }

  void hold() {
    lag = lag == Lag.NONE ? Lag.HELD : lag;
  }

  void missTransactions() {
    lag = Lag.MISSED;
  }

  void holdForError(String message) {
    error = message;
    hold();
  }

  void markErrorSent() {
    errorSent = true;
  }

  void forgetErrorSent() {
    errorSent = false;
  }

  /** Notes an edit. If the replaced version never published, the baseline stays what it was. */
  void replaceVersion(ResultSchema replaced) {
    if (isCurrent()) {
      baseline = Baseline.FORMER_VERSION;
      formerSchema = replaced;
    }
    error = "";
    hold();
  }

  void markPublished(boolean complete, List<String> sinkNames, List<Long> sinkDestinations) {
    baseline = Baseline.CURRENT;
    lag = Lag.NONE;
    formerSchema = null;
    hasStart |= complete;
    interrupted = false;
    error = "";
    errorSent = false;
    sinks = sinkNames;
    destinations = sinkDestinations;
  }

  /**
   * A job that was built without reading the state names the sinks of one type by their order, so a
   * new one must not take an old one's place.
   */
  void requireSinkOrderKept(CompiledQuery query) {
    boolean added =
        query.sinks().stream().anyMatch(sink -> !destinations.contains(sink.destination()));
    for (CompiledQuery.QuerySink sink : query.sinks()) {
      int was = destinations.indexOf(sink.destination());
      int now = sinks.indexOf(sink.name());
      if (added && was >= 0 && (now < 0 || destinations.get(now) != sink.destination())) {
        throw DeltagateException.invalid(
            "query " + query.name() + ": a new sink stands before an existing one of its type",
            "add sinks at the end of the list, and remove sinks in a separate edit");
      }
    }
  }

  /** Writes the fields that format 1 has. */
  void write(ByteWriter out) {
    out.writeBoolean(isCurrent())
        .writeBoolean(hasStart)
        .writeBoolean(lag != Lag.NONE)
        .writeString(error)
        .writeBoolean(errorSent);
    since.write(out);
    Codec.writeList(sinks, out, (name, o) -> o.writeString(name));
    Codec.writeList(destinations, out, (digest, o) -> o.writeFixed(digest, 8));
    Codec.writeList(
        formerSchema == null ? List.<ResultSchema>of() : List.of(formerSchema),
        out,
        ResultSchema::write);
  }

  /** Writes the fields that format 2 added. */
  void writeAdditions(ByteWriter out) {
    out.writeBoolean(lag == Lag.MISSED).writeBoolean(interrupted).writeString(lastResync);
  }

  void readAdditions(ByteReader in) {
    lag = in.readBoolean() ? Lag.MISSED : lag;
    interrupted = in.readBoolean();
    lastResync = in.readString();
  }

  static OutputState read(ByteReader in) {
    OutputState state = new OutputState();
    boolean current = in.readBoolean();
    state.hasStart = in.readBoolean();
    state.lag = in.readBoolean() ? Lag.HELD : Lag.NONE;
    state.error = in.readString();
    state.errorSent = in.readBoolean();
    state.since = Cursors.read(in);
    state.sinks = Codec.readList(in, ByteReader::readString);
    state.destinations = Codec.readList(in, digest -> digest.readFixed(8));
    state.formerSchema = Codec.readList(in, ResultSchema::read).stream().findAny().orElse(null);
    if (current) {
      state.baseline = Baseline.CURRENT;
    } else if (state.formerSchema != null) {
      state.baseline = Baseline.FORMER_VERSION;
    }
    return state;
  }
}
