package dev.deltagate.savepoint;

import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.model.delta.ResendHint;
import dev.deltagate.problem.DeltagateException;
import java.util.Collection;
import java.util.OptionalLong;

/** Decides whether a run may go on from a manifest. The planner and the job both ask. */
public final class RestoreChecks {
  private RestoreChecks() {}

  public static void requireSamePipeline(Manifest manifest, String pipeline) {
    if (!manifest.pipeline().equals(pipeline)) {
      throw DeltagateException.refused(
          "the state belongs to pipeline \""
              + manifest.pipeline()
              + "\", not to \""
              + pipeline
              + "\"",
          "give each pipeline a state folder of its own, or restore the name");
    }
  }

  /**
   * The gate for a run. The stored gate stays unless the run names another, and a new cursor must
   * not lie behind a transaction that the state already holds.
   */
  public static Cursors gate(Manifest manifest, Cursors startAfter) {
    if (startAfter.isEmpty()) {
      return manifest.cursors().isEmpty() ? Cursors.NONE : manifest.gate();
    }
    for (String source : startAfter.sources()) {
      long cursor = startAfter.get(source);
      boolean unchanged = manifest.gate().find(source).equals(OptionalLong.of(cursor));
      if (!unchanged && Lsn.isAfter(manifest.lastChanges().find(source).orElse(0), cursor)) {
        throw DeltagateException.refused(
            "source "
                + source
                + ": start-after "
                + Lsn.format(cursor)
                + " is behind the state, which is at "
                + Lsn.format(manifest.cursors().get(source)),
            "to go on from the state, leave start-after out; to go back, use --from-savepoint with a savepoint at or before the cursor");
      }
    }
    return startAfter;
  }

  /**
   * Refuses an edit before the gate has opened. Its resync would not be sent, and consumers would
   * keep the old query's rows.
   */
  public static void requireNoEditBehind(
      Cursors gate, Manifest manifest, Collection<String> edited) {
    if (!edited.isEmpty() && !manifest.cursors().isEmpty() && !manifest.cursors().reaches(gate)) {
      throw DeltagateException.refused(
          "query "
              + String.join(", ", edited)
              + " was edited, and the state at "
              + manifest.cursors()
              + " has not reached start-after "
              + gate,
          "first run the query as it was, with --until at that cursor, and then edit it; or "
              + ResendHint.withFlags(ResendHint.flags(edited)));
    }
  }
}
