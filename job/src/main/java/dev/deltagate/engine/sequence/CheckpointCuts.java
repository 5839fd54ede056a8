package dev.deltagate.engine.sequence;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * Makes the order of several sources repeatable. A cut records how far each backlog reached at a
 * checkpoint. Once that checkpoint is complete, every replay has the same marks to choose from, so
 * the marks within the cut may be merged.
 */
final class CheckpointCuts {
  private record Cut(long checkpoint, Map<String, Long> marks) {}

  private final List<Cut> cuts = new ArrayList<>();
  private long completed = -1;

  CheckpointCuts(List<Map<String, Long>> restored) {
    restored.forEach(marks -> cuts.add(new Cut(-1, marks)));
  }

  /** Records where the backlogs end, and returns every cut that is not used up. */
  List<Map<String, Long>> checkpoint(long checkpoint, Collection<Backlog> backlogs) {
    cuts.removeIf(cut -> backlogs.stream().noneMatch(backlog -> covers(cut, backlog)));
    Map<String, Long> marks = ends(backlogs);
    boolean waiting = backlogs.stream().anyMatch(backlog -> backlog.nextMark() != null);
    if (waiting && (cuts.isEmpty() || !cuts.get(cuts.size() - 1).marks.equals(marks))) {
      cuts.add(new Cut(checkpoint, marks));
    }
    return cuts.stream().map(Cut::marks).toList();
  }

  void complete(long checkpoint) {
    completed = Math.max(completed, checkpoint);
  }

  /** Whether the backlog's next mark is in the oldest cut, and that cut is complete. */
  boolean admits(Backlog backlog) {
    return isComplete(0) && covers(cuts.get(0), backlog);
  }

  /** Whether a completed checkpoint holds the backlog's mark with this number. */
  boolean holds(Backlog backlog, long mark) {
    return cuts.stream()
        .anyMatch(
            cut ->
                cut.checkpoint <= completed && mark < cut.marks.getOrDefault(backlog.source(), 0L));
  }

  /** Moves on to the next cut, if that is complete. A later cut includes the earlier ones. */
  boolean next() {
    if (!isComplete(1)) {
      return false;
    }
    cuts.remove(0);
    return true;
  }

  /** Whether a further checkpoint would admit more. */
  boolean awaitCheckpoint(Collection<Backlog> backlogs) {
    return backlogs.stream().anyMatch(backlog -> backlog.nextMark() != null)
        && !(isComplete(cuts.size() - 1) && cuts.get(cuts.size() - 1).marks.equals(ends(backlogs)));
  }

  private boolean isComplete(int index) {
    return index >= 0 && index < cuts.size() && cuts.get(index).checkpoint <= completed;
  }

  private static boolean covers(Cut cut, Backlog backlog) {
    return backlog.hasMarkWithin(cut.marks.getOrDefault(backlog.source(), 0L));
  }

  private static Map<String, Long> ends(Collection<Backlog> backlogs) {
    Map<String, Long> marks = new TreeMap<>();
    backlogs.forEach(backlog -> marks.put(backlog.source(), backlog.marksAdded()));
    return marks;
  }
}
