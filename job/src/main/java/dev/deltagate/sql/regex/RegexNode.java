package dev.deltagate.sql.regex;

import java.util.BitSet;
import java.util.List;
import java.util.function.IntPredicate;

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
  BitSet reach(String text, BitSet from, boolean forwards);

  default Greediness greediness() {
    return Greediness.NONE;
  }

  default List<RegexNode> children() {
    return List.of();
  }

  default boolean captures() {
    return children().stream().anyMatch(RegexNode::captures);
  }

  static BitSet only(int position) {
    BitSet set = new BitSet(position + 1);
    set.set(position);
    return set;
  }

  static BitSet everywhere(String text) {
    BitSet set = new BitSet(text.length() + 1);
    set.set(0, text.length() + 1);
    for (int i = 0; i < text.length(); i++) {
      if (Character.isLowSurrogate(text.charAt(i))) {
        set.clear(i);
      }
    }
    return set;
  }

  /** One character of a class. */
  record CharacterSet(IntPredicate members) implements RegexNode {
    @Override
    public BitSet reach(String text, BitSet from, boolean forwards) {
      BitSet to = new BitSet(from.length() + 1);
      for (int at = from.nextSetBit(0); at >= 0; at = from.nextSetBit(at + 1)) {
        int next = step(text, at, forwards);
        if (next >= 0) {
          to.set(next);
        }
      }
      return to;
    }

    /** The position beyond the next character if it is a member, or else -1. */
    int step(String text, int at, boolean forwards) {
      if (at == (forwards ? text.length() : 0)) {
        return -1;
      }
      int character = forwards ? text.codePointAt(at) : text.codePointBefore(at);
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
    public BitSet reach(String text, BitSet from, boolean forwards) {
      BitSet to = new BitSet(from.length());
      for (int at = from.nextSetBit(0); at >= 0; at = from.nextSetBit(at + 1)) {
        to.set(at, condition.holds(text, at));
      }
      return to;
    }
  }

  /** A look ahead or behind. */
  record Lookaround(RegexNode body, boolean ahead, boolean negated) implements RegexNode {
    @Override
    public BitSet reach(String text, BitSet from, boolean forwards) {
      BitSet to = (BitSet) from.clone();
      BitSet found = body.reach(text, everywhere(text), !ahead);
      if (negated) {
        to.andNot(found);
      } else {
        to.and(found);
      }
      return to;
    }
  }

  /** Nodes one after another. */
  record Sequence(List<RegexNode> children) implements RegexNode {
    @Override
    public BitSet reach(String text, BitSet from, boolean forwards) {
      BitSet to = from;
      for (int i = 0; i < children.size() && !to.isEmpty(); i++) {
        to = children.get(forwards ? i : children.size() - 1 - i).reach(text, to, forwards);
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
    public BitSet reach(String text, BitSet from, boolean forwards) {
      BitSet to = new BitSet();
      for (RegexNode node : children) {
        to.or(node.reach(text, from, forwards));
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
    public BitSet reach(String text, BitSet from, boolean forwards) {
      return body.reach(text, from, forwards);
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
    public BitSet reach(String text, BitSet from, boolean forwards) {
      BitSet frontier = from;
      for (int i = 0; i < least && !frontier.isEmpty(); i++) {
        frontier = body.reach(text, frontier, forwards);
      }
      BitSet to = (BitSet) frontier.clone();
      if (most == UNBOUNDED && body instanceof CharacterSet one) {
        for (int start = frontier.nextSetBit(0);
            start >= 0;
            start = frontier.nextSetBit(start + 1)) {
          for (int at = one.step(text, start, forwards);
              at >= 0 && !to.get(at);
              at = one.step(text, at, forwards)) {
            to.set(at);
          }
        }
        return to;
      }
      for (int i = least; i < most && !frontier.isEmpty(); i++) {
        frontier = (BitSet) body.reach(text, frontier, forwards).clone();
        frontier.andNot(to);
        to.or(frontier);
      }
      return to;
    }

    @Override
    public List<RegexNode> children() {
      return List.of(body);
    }
  }
}
