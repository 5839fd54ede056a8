package dev.deltagate.sink.postgres;

import dev.deltagate.model.delta.Position;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.sink.SinkQuery;
import java.util.Optional;

/** How far a table had got. The state keeps it, so that a table which fell back is noticed. */
record CommittedPosition(String table, Position position) {

  static Optional<CommittedPosition> decode(String state) {
    int end = state.indexOf(' ');
    return end < 0
        ? Optional.empty()
        : Optional.of(
            new CommittedPosition(
                state.substring(end + 1), Position.parse(state.substring(0, end))));
  }

  String encode() {
    return position + " " + table;
  }

  /** A table that was dropped has no position, and is dealt with as a new one. */
  void requireKept(PostgresSink sink, SinkQuery sinkQuery, Optional<Position> stored) {
    if (table.equals(sink.table())
        && !sinkQuery.resendCovers(position)
        && stored.filter(position::isAfter).isPresent()) {
      throw DeltagateException.refused(
          "%s has lost commits, as after a failover or a restore: it is at %s, and was at %s"
              .formatted(
                  sinkQuery.subject(sink.identity()), stored.get().cursors(), position.cursors()),
          "restore a savepoint from before that, or " + sinkQuery.resendHint());
    }
  }
}
