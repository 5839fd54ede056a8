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

/** What a query's consumers have been told so far. It outlives edits of the query. */
final class OutputState {
  /** Whether the present version has published, in silence or not; only then are keys noted. */
  boolean current;

  /** Whether a whole result has been published, so that what follows is no snapshot. */
  boolean introduced;

  /** Whether a tick has gone by unpublished. */
  boolean behind;

  /** The error that holds the output, or empty. */
  String error = "";

  /** Whether the sinks have had an error record that no batch has followed. */
  boolean reported;

  /** Whether transactions have gone by that cannot be given one by one. */
  boolean missed;

  Cursors since = Cursors.NONE;
  List<String> sinks = List.of();
  List<Long> destinations = List.of();
  @Nullable ResultSchema former;

  /** Sinks of one type are known by their order, so a new one must not take an old one's place. */
  void requireOrderKept(CompiledQuery query) {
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

  void write(ByteWriter out) {
    out.writeBoolean(current)
        .writeBoolean(introduced)
        .writeBoolean(behind)
        .writeString(error)
        .writeBoolean(reported);
    since.write(out);
    Codec.writeList(sinks, out, (name, o) -> o.writeString(name));
    Codec.writeList(destinations, out, (digest, o) -> o.writeFixed(digest, 8));
    Codec.writeList(
        former == null ? List.<ResultSchema>of() : List.of(former), out, ResultSchema::write);
  }

  void read(ByteReader in) {
    current = in.readBoolean();
    introduced = in.readBoolean();
    behind = in.readBoolean();
    error = in.readString();
    reported = in.readBoolean();
    since = Cursors.read(in);
    sinks = Codec.readList(in, ByteReader::readString);
    destinations = Codec.readList(in, digest -> digest.readFixed(8));
    former = Codec.readList(in, ResultSchema::read).stream().findAny().orElse(null);
  }
}
