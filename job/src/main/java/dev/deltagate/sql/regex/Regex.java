package dev.deltagate.sql.regex;

import dev.deltagate.model.value.Value;
import dev.deltagate.sql.regex.Part.Appetite;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;

/** A compiled regular expression. */
public final class Regex {
  private final Part root;
  private final int groups;
  private final boolean shortest;

  private Regex(Part root, int groups) {
    this.root = root;
    this.groups = groups;
    shortest = root.appetite() == Appetite.SHORTEST;
  }

  /** Compiles a pattern, or throws {@link DataException} if it is invalid or not supported. */
  public static Regex compile(String pattern, String flags, boolean unicode) {
    RegexParser parser = new RegexParser(pattern, flags, unicode);
    Part root = parser.parse();
    return new Regex(root, parser.groups());
  }

  public boolean occursIn(String text) {
    return !root.reach(text, Part.everywhere(text), true).isEmpty();
  }

  /** The leftmost match, or all matches that do not overlap. */
  public List<Match> find(String text, boolean all) {
    BitSet starts = root.reach(text, Part.everywhere(text), false);
    List<Match> matches = new ArrayList<>();
    int start = starts.nextSetBit(0);
    while (start >= 0) {
      int end = pick(root.reach(text, Part.only(start), true), shortest);
      matches.add(new Match(text, start, end));
      start = all ? starts.nextSetBit(Math.max(end, start + 1)) : -1;
    }
    return matches;
  }

  private static int pick(BitSet positions, boolean first) {
    return first ? positions.nextSetBit(0) : positions.length() - 1;
  }

  /** One match, and what its groups captured. */
  public final class Match {
    private final String text;
    private final int start;
    private final int end;
    private final Value[] captured = new Value[groups + 1];

    private Match(String text, int start, int end) {
      this.text = text;
      this.start = start;
      this.end = end;
      Arrays.fill(captured, Value.NULL);
      divide(new Part.Group(0, root), start, end);
    }

    public int start() {
      return start;
    }

    public int end() {
      return end;
    }

    /** A group's text, or NULL if it took no part. Group 0 is the whole match. */
    public Value group(int number) {
      return number < captured.length ? captured[number] : Value.NULL;
    }

    /** The groups, or the whole match if the pattern has none. */
    public List<Value> groups() {
      return List.of(captured).subList(groups == 0 ? 0 : 1, captured.length);
    }

    /** Finds the captures of a part that is known to match exactly this stretch. */
    private void divide(Part part, int from, int to) {
      if (!part.captures()) {
        return;
      }
      if (part instanceof Part.Group group) {
        captured[group.number()] = Value.of(text.substring(from, to));
        divide(group.body(), from, to);
      } else if (part instanceof Part.Repetition repetition) {
        divideRepetition(repetition, from, to);
      } else if (part instanceof Part.Sequence sequence) {
        divideSequence(sequence.parts(), from, to);
      } else {
        part.parts().stream()
            .filter(choice -> spans(choice, from, to))
            .findFirst()
            .ifPresent(choice -> divide(choice, from, to));
      }
    }

    /** Earlier parts choose first. A run without captures and of one appetite chooses as one. */
    private void divideSequence(List<Part> parts, int from, int to) {
      int at = from;
      int first = 0;
      while (first < parts.size()) {
        int next = first + 1;
        while (next < parts.size() && isPlain(parts.subList(first, next + 1))) {
          next++;
        }
        Part head =
            next == first + 1 ? parts.get(first) : new Part.Sequence(parts.subList(first, next));
        int middle =
            pick(
                meet(head, new Part.Sequence(parts.subList(next, parts.size())), at, to),
                head.appetite() == Appetite.SHORTEST);
        divide(head, at, middle);
        at = middle;
        first = next;
      }
    }

    /** Only the last round captures. */
    private void divideRepetition(Part.Repetition repetition, int from, int to) {
      Part body = repetition.body();
      if (repetition.least() > 0) {
        Part earlier = fewer(repetition, 1);
        divide(
            body,
            pick(meet(earlier, body, from, to), repetition.appetite() == Appetite.SHORTEST),
            to);
      } else if (from == to) {
        if (repetition.most() > 0
            && body.appetite() != Appetite.SHORTEST
            && spans(body, from, to)) {
          divide(body, from, to);
        }
      } else {
        int at = from;
        for (int round = 1; ; round++) {
          BitSet ends = meet(body, fewer(repetition, round), at, to);
          ends.clear(at);
          int next = pick(ends, body.appetite() == Appetite.SHORTEST);
          if (next == to) {
            divide(body, at, to);
            return;
          }
          at = next;
        }
      }
    }

    private boolean spans(Part part, int from, int to) {
      return part.reach(text, Part.only(from), true).get(to);
    }

    /** The positions at which the first part can end and the second begin. */
    private BitSet meet(Part first, Part second, int from, int to) {
      BitSet middles = (BitSet) first.reach(text, Part.only(from), true).clone();
      middles.and(second.reach(text, Part.only(to), false));
      return middles;
    }
  }

  private static Part fewer(Part.Repetition repetition, int rounds) {
    int most =
        repetition.most() == Part.Repetition.UNBOUNDED
            ? repetition.most()
            : repetition.most() - rounds;
    return new Part.Repetition(
        repetition.body(), Math.max(0, repetition.least() - rounds), most, repetition.appetite());
  }

  private static boolean isPlain(List<Part> run) {
    return run.stream().noneMatch(Part::captures)
        && run.stream().map(Part::appetite).filter(each -> each != Appetite.NONE).distinct().count()
            <= 1;
  }
}
