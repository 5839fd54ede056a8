package dev.deltagate.sql.regex;

import java.util.List;
import java.util.function.IntPredicate;
import org.roaringbitmap.IntIterator;
import org.roaringbitmap.RoaringBitmap;

/** A node of a parsed regular expression. */
sealed interface RegexNode {
  /**
   * Whether a node prefers the longest match or the shortest. One without a quantifier has no
   * preference.
   */
  enum Greediness {
    NONE,
    GREEDY,
    NON_GREEDY
  }

  /**
   * The positions at which a match of this node can end if it starts at one of the given ones;
   * going backwards, at which it can start. The given set is not modified.
   */
  RoaringBitmap reach(Region region, RoaringBitmap from, boolean forwards);

  default Greediness greediness() {
    return Greediness.NONE;
  }

  default List<RegexNode> children() {
    return List.of();
  }

  default boolean captures() {
    return children().stream().anyMatch(RegexNode::captures);
  }

  /** One character of a class. */
  record CharacterSet(IntPredicate members) implements RegexNode {
    @Override
    public RoaringBitmap reach(Region region, RoaringBitmap from, boolean forwards) {
      RoaringBitmap to = new RoaringBitmap();
      for (IntIterator each = from.getIntIterator(); each.hasNext(); ) {
        int next = step(region, each.next(), forwards);
        if (next >= 0) {
          to.add(next);
        }
      }
      return to;
    }

    /** The position beyond the next character if it is a member, or else -1. */
    int step(Region region, int at, boolean forwards) {
      if (forwards ? at >= region.end : at <= region.start) {
        return -1;
      }
      int character = forwards ? region.text.codePointAt(at) : region.text.codePointBefore(at);
      return members.test(character)
          ? at + (forwards ? 1 : -1) * Character.charCount(character)
          : -1;
    }
  }

  /** A condition on a position, such as the start of a word. */
  record Anchor(Condition condition) implements RegexNode {
    interface Condition {
      boolean holds(String text, int at);
    }

    @Override
    public RoaringBitmap reach(Region region, RoaringBitmap from, boolean forwards) {
      RoaringBitmap to = new RoaringBitmap();
      for (IntIterator each = from.getIntIterator(); each.hasNext(); ) {
        int at = each.next();
        if (condition.holds(region.text, at)) {
          to.add(at);
        }
      }
      return to;
    }
  }

  /** A look ahead or behind. */
  record Lookaround(RegexNode body, boolean ahead, boolean negated) implements RegexNode {
    @Override
    public RoaringBitmap reach(Region region, RoaringBitmap from, boolean forwards) {
      RoaringBitmap found = region.matchesOf(this);
      return negated ? RoaringBitmap.andNot(from, found) : RoaringBitmap.and(from, found);
    }
  }

  /** Nodes one after another. */
  record Sequence(List<RegexNode> children) implements RegexNode {
    @Override
    public RoaringBitmap reach(Region region, RoaringBitmap from, boolean forwards) {
      RoaringBitmap to = from;
      for (int i = 0; i < children.size() && !to.isEmpty(); i++) {
        to = children.get(forwards ? i : children.size() - 1 - i).reach(region, to, forwards);
      }
      return to;
    }

    @Override
    public Greediness greediness() {
      return children.stream()
          .map(RegexNode::greediness)
          .filter(each -> each != Greediness.NONE)
          .findFirst()
          .orElse(Greediness.NONE);
    }
  }

  /** Alternatives. */
  record Alternation(List<RegexNode> children) implements RegexNode {
    @Override
    public RoaringBitmap reach(Region region, RoaringBitmap from, boolean forwards) {
      RoaringBitmap to = new RoaringBitmap();
      for (RegexNode node : children) {
        to.or(node.reach(region, from, forwards));
      }
      return to;
    }

    @Override
    public Greediness greediness() {
      return Greediness.GREEDY;
    }
  }

  /** Parentheses that capture. */
  record Group(int number, RegexNode body) implements RegexNode {
    @Override
    public RoaringBitmap reach(Region region, RoaringBitmap from, boolean forwards) {
      return body.reach(region, from, forwards);
    }

    @Override
    public Greediness greediness() {
      return body.greediness();
    }

    @Override
    public List<RegexNode> children() {
      return List.of(body);
    }

    @Override
    public boolean captures() {
      return true;
    }
  }

  /** A node with a quantifier. */
  record Repetition(RegexNode body, int least, int most, Greediness greediness)
      implements RegexNode {
    static final int UNBOUNDED = Integer.MAX_VALUE;

    @Override
    public RoaringBitmap reach(Region region, RoaringBitmap from, boolean forwards) {
      RoaringBitmap frontier = from;
      for (int i = 0; i < least && !frontier.isEmpty(); i++) {
        frontier = body.reach(region, frontier, forwards);
      }
      RoaringBitmap to = frontier.clone();
      if (most == UNBOUNDED && body instanceof CharacterSet one) {
        for (IntIterator each = frontier.getIntIterator(); each.hasNext(); ) {
          int at = one.step(region, each.next(), forwards);
          while (at >= 0 && to.checkedAdd(at)) {
            at = one.step(region, at, forwards);
          }
        }
        return to;
      }
      for (int i = least; i < most && !frontier.isEmpty(); i++) {
        // One by one, a round costs the frontier's size rather than that of all that was reached.
        RoaringBitmap unseen = new RoaringBitmap();
        for (IntIterator each = body.reach(region, frontier, forwards).getIntIterator();
            each.hasNext(); ) {
          int at = each.next();
          if (to.checkedAdd(at)) {
            unseen.add(at);
          }
        }
        frontier = unseen;
      }
      return to;
    }

    @Override
    public List<RegexNode> children() {
      return List.of(body);
    }
  }
}
