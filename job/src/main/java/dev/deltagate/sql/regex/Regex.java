package dev.deltagate.sql.regex;

import dev.deltagate.model.value.DataException;
import dev.deltagate.model.value.Value;
import dev.deltagate.sql.regex.RegexNode.Greediness;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.IntPredicate;
import java.util.stream.Stream;
import org.roaringbitmap.IntIterator;
import org.roaringbitmap.PeekableIntIterator;
import org.roaringbitmap.RoaringBitmap;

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
    Region whole = new Region(text);
    return !root.reach(whole, whole.everywhere(), true).isEmpty();
  }

  /** The matches that do not overlap, leftmost first. Each is found when it is asked for. */
  public Stream<Match> find(String text) {
    Region whole = new Region(text);
    PeekableIntIterator starts = root.reach(whole, whole.everywhere(), false).getIntIterator();
    return Stream.iterate(next(whole, starts), Optional::isPresent, last -> next(whole, starts))
        .map(Optional::orElseThrow);
  }

  private Optional<Match> next(Region whole, PeekableIntIterator starts) {
    if (!starts.hasNext()) {
      return Optional.empty();
    }
    int start = starts.next();
    int end = findEnd(root, whole.between(start, whole.end), shortest, at -> true);
    while (starts.hasNext() && starts.peekNext() < end) {
      starts.next();
    }
    return Optional.of(new Match(whole.between(start, end)));
  }

  /**
   * The first or last acceptable position at which a node ends if it starts with the region. There
   * must be one. The first is looked for in ever longer stretches, since it is usually near.
   */
  private static int findEnd(
      RegexNode node, Region region, boolean first, IntPredicate acceptable) {
    for (long length = first ? 16 : region.end; ; length *= 2) {
      int limit = (int) Math.min(region.end, region.start + length);
      RoaringBitmap ends =
          node.reach(
              region.between(region.start, limit), RoaringBitmap.bitmapOf(region.start), true);
      for (IntIterator each = first ? ends.getIntIterator() : ends.getReverseIntIterator();
          each.hasNext(); ) {
        int at = each.next();
        if (acceptable.test(at)) {
          return at;
        }
      }
      if (limit == region.end) {
        throw new IllegalArgumentException("a match has no end");
      }
    }
  }

  /** One match, and what its groups captured. */
  public final class Match {
    private final Region matched;
    private final Value[] captured = new Value[groups + 1];

    private Match(Region matched) {
      this.matched = matched;
      Arrays.fill(captured, Value.NULL);
      capture(new RegexNode.Group(0, root), matched.start, matched.end);
    }

    public int start() {
      return matched.start;
    }

    public int end() {
      return matched.end;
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
        captured[group.number()] = Value.of(matched.text.substring(from, to));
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
        RegexNode tail = new RegexNode.Sequence(children.subList(next, children.size()));
        int middle = meet(head, tail, at, to, head.greediness());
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
        capture(body, meet(fewer(repetition, 1), body, from, to, repetition.greediness()), to);
      } else if (from == to) {
        if (repetition.most() > 0
            && body.greediness() != Greediness.NON_GREEDY
            && spans(body, from, to)) {
          capture(body, from, to);
        }
      } else {
        int at = from;
        RoaringBitmap rest = starts(fewer(repetition, 1), from, to);
        for (int round = 1; ; round++) {
          if (round > 1 && repetition.most() != RegexNode.Repetition.UNBOUNDED) {
            rest = starts(fewer(repetition, round), at, to);
          }
          int here = at;
          IntPredicate goesOn = rest::contains;
          int next =
              findEnd(
                  body,
                  matched.between(at, to),
                  body.greediness() == Greediness.NON_GREEDY,
                  goesOn.and(end -> end > here));
          if (next == to) {
            capture(body, at, to);
            return;
          }
          at = next;
        }
      }
    }

    /** The preferred position at which the first node can end and the second begin. */
    private int meet(RegexNode first, RegexNode second, int from, int to, Greediness preference) {
      return findEnd(
          first,
          matched.between(from, to),
          preference == Greediness.NON_GREEDY,
          starts(second, from, to)::contains);
    }

    private boolean spans(RegexNode node, int from, int to) {
      return starts(node, from, to).contains(from);
    }

    /**
     * The positions, not before {@code from}, at which the node can start and end at {@code to}.
     */
    private RoaringBitmap starts(RegexNode node, int from, int to) {
      return node.reach(matched.between(from, to), RoaringBitmap.bitmapOf(to), false);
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
