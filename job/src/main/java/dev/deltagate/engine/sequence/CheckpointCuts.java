package dev.deltagate.engine.sequence;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * How far each backlog reached at each checkpoint. A cut counts once its checkpoint is complete.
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

  /** Whether the backlog's next mark is in the oldest cut, and that cut counts. */
  boolean admits(Backlog backlog) {
    return counts(0) && covers(cuts.get(0), backlog);
  }

  /** Moves on to the next cut, if that counts. A later cut includes the earlier ones. */
  boolean next() {
    if (!counts(1)) {
      return false;
    }
    cuts.remove(0);
    return true;
  }

  /** Whether a further checkpoint would admit more. */
  boolean awaitCheckpoint(Collection<Backlog> backlogs) {
    return backlogs.stream().anyMatch(backlog -> backlog.nextMark() != null)
        && !(counts(cuts.size() - 1) && cuts.get(cuts.size() - 1).marks.equals(ends(backlogs)));
  }

  private boolean counts(int index) {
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
