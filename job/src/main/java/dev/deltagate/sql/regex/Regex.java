package dev.deltagate.sql.regex;

import dev.deltagate.model.value.DataException;
import dev.deltagate.model.value.Value;
import dev.deltagate.sql.regex.RegexNode.Greediness;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;

/** A compiled regular expression. */
public final class Regex {
  private final RegexNode root;
  private final int groups;
  private final boolean shortest;

  private Regex(RegexNode root, int groups) {
    this.root = root;
    this.groups = groups;
    shortest = root.greediness() == Greediness.NON_GREEDY;
  }

  /** Compiles a pattern, or throws {@link DataException} if it is invalid or not supported. */
  public static Regex compile(String pattern, String flags, boolean unicode) {
    RegexParser parser = new RegexParser(pattern, flags, unicode);
    RegexNode root = parser.parse();
    return new Regex(root, parser.groups());
  }

  public boolean occursIn(String text) {
    return !root.reach(text, RegexNode.everywhere(text), true).isEmpty();
  }

  /** The leftmost match, or all matches that do not overlap. */
  public List<Match> find(String text, boolean all) {
    BitSet starts = root.reach(text, RegexNode.everywhere(text), false);
    List<Match> matches = new ArrayList<>();
    int start = starts.nextSetBit(0);
    while (start >= 0) {
      int end = pick(root.reach(text, RegexNode.only(start), true), shortest);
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
      capture(new RegexNode.Group(0, root), start, end);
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

    /** Finds the captures of a node that is known to match exactly this stretch. */
    private void capture(RegexNode node, int from, int to) {
      if (!node.captures()) {
        return;
      }
      if (node instanceof RegexNode.Group group) {
        captured[group.number()] = Value.of(text.substring(from, to));
        capture(group.body(), from, to);
      } else if (node instanceof RegexNode.Repetition repetition) {
        captureInRepetition(repetition, from, to);
      } else if (node instanceof RegexNode.Sequence sequence) {
        captureInSequence(sequence.children(), from, to);
      } else {
        node.children().stream()
            .filter(choice -> spans(choice, from, to))
            .findFirst()
            .ifPresent(choice -> capture(choice, from, to));
      }
    }

    /**
     * Splits a match among a sequence's nodes, with earlier nodes getting their preferred length
     * first. As in PostgreSQL, adjacent nodes that capture nothing and agree in greediness count as
     * one.
     */
    private void captureInSequence(List<RegexNode> children, int from, int to) {
      int at = from;
      int first = 0;
      while (first < children.size()) {
        int next = first + 1;
        while (next < children.size() && isPlain(children.subList(first, next + 1))) {
          next++;
        }
        RegexNode head =
            next == first + 1
                ? children.get(first)
                : new RegexNode.Sequence(children.subList(first, next));
        int middle =
            pick(
                meet(head, new RegexNode.Sequence(children.subList(next, children.size())), at, to),
                head.greediness() == Greediness.NON_GREEDY);
        capture(head, at, middle);
        at = middle;
        first = next;
      }
    }

    /**
     * Finds the last iteration, since only that one sets the groups: {@code (a|b)+} on "ab"
     * captures "b".
     */
    private void captureInRepetition(RegexNode.Repetition repetition, int from, int to) {
      RegexNode body = repetition.body();
      if (repetition.least() > 0) {
        RegexNode earlier = fewer(repetition, 1);
        capture(
            body,
            pick(meet(earlier, body, from, to), repetition.greediness() == Greediness.NON_GREEDY),
            to);
      } else if (from == to) {
        if (repetition.most() > 0
            && body.greediness() != Greediness.NON_GREEDY
            && spans(body, from, to)) {
          capture(body, from, to);
        }
      } else {
        int at = from;
        for (int round = 1; ; round++) {
          BitSet ends = meet(body, fewer(repetition, round), at, to);
          ends.clear(at);
          int next = pick(ends, body.greediness() == Greediness.NON_GREEDY);
          if (next == to) {
            capture(body, at, to);
            return;
          }
          at = next;
        }
      }
    }

    private boolean spans(RegexNode node, int from, int to) {
      return node.reach(text, RegexNode.only(from), true).get(to);
    }

    /** The positions at which the first node can end and the second begin. */
    private BitSet meet(RegexNode first, RegexNode second, int from, int to) {
      BitSet middles = (BitSet) first.reach(text, RegexNode.only(from), true).clone();
      middles.and(second.reach(text, RegexNode.only(to), false));
      return middles;
    }
  }

  private static RegexNode fewer(RegexNode.Repetition repetition, int rounds) {
    int most =
        repetition.most() == RegexNode.Repetition.UNBOUNDED
            ? repetition.most()
            : repetition.most() - rounds;
    return new RegexNode.Repetition(
        repetition.body(), Math.max(0, repetition.least() - rounds), most, repetition.greediness());
  }

  private static boolean isPlain(List<RegexNode> run) {
    return run.stream().noneMatch(RegexNode::captures)
        && run.stream()
                .map(RegexNode::greediness)
                .filter(each -> each != Greediness.NONE)
                .distinct()
                .count()
            <= 1;
  }
}
