package dev.deltagate.sql.regex;

import static java.util.Objects.requireNonNull;

import dev.deltagate.model.value.DataException;
import dev.deltagate.sql.regex.RegexNode.Greediness;
import dev.deltagate.sql.regex.RegexNode.Repetition;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntPredicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Parses PostgreSQL's advanced regular expressions. */
final class RegexParser {
  private static final int MAX_LENGTH = 10_000;
  private static final int MAX_DEPTH = 30;
  private static final int MAX_BOUND = 255;
  private static final long MAX_WORK = 1 << 20;
  private static final Pattern OPTIONS = Pattern.compile("\\(\\?([a-z]+)\\)");
  private static final Pattern BOUND = Pattern.compile("\\{(\\d{1,3})(,(\\d{1,3})?)?}");
  private static final Pattern CODE =
      Pattern.compile("u\\p{XDigit}{4}|x\\p{XDigit}{1,5}+(?!\\p{XDigit})");

  private final String pattern;
  private final CharacterClasses classes;
  private boolean anyCase;
  private boolean byLine;
  private int at;
  private int groups;
  private int lookaroundDepth;

  RegexParser(String pattern, String flags, boolean unicode) {
    this.pattern = pattern;
    classes = new CharacterClasses(unicode);
    Matcher options = match(OPTIONS);
    for (char flag : (flags + (options == null ? "" : options.group(1))).toCharArray()) {
      switch (flag) {
        case 'i', 'c' -> anyCase = flag == 'i';
        case 'n', 'm', 's' -> byLine = flag != 's';
        default -> throw invalid("the option " + flag + " is not supported here");
      }
    }
  }

  int groups() {
    return groups;
  }

  RegexNode parse() {
    require(pattern.length() <= MAX_LENGTH, "it is too long");
    RegexNode root = choice(0);
    require(at == pattern.length(), "parentheses () not balanced");
    require(work(root) <= MAX_WORK, "it is too complex");
    return root;
  }

  /** How many steps nested repetitions multiply to, counting an open one as a few. */
  private static long work(RegexNode node) {
    List<RegexNode> children =
        node instanceof RegexNode.Lookaround look ? List.of(look.body()) : node.children();
    long inner = 1 + children.stream().mapToLong(RegexParser::work).sum();
    long rounds =
        node instanceof Repetition repeated
            ? (repeated.most() == Repetition.UNBOUNDED ? repeated.least() + 4L : repeated.most())
            : 1;
    return Math.min(MAX_WORK + 1, inner * rounds);
  }

  private RegexNode choice(int depth) {
    require(depth <= MAX_DEPTH, "it nests too deeply");
    List<RegexNode> branches = new ArrayList<>();
    do {
      List<RegexNode> children = new ArrayList<>();
      while (at < pattern.length() && !sees("|") && !sees(")")) {
        children.add(quantified(atom(depth)));
      }
      branches.add(new RegexNode.Sequence(children));
    } while (accept("|"));
    return branches.size() == 1 ? branches.get(0) : new RegexNode.Alternation(branches);
  }

  private RegexNode quantified(RegexNode atom) {
    if (!seesQuantifier()) {
      return atom;
    }
    require(
        !(atom instanceof RegexNode.Anchor || atom instanceof RegexNode.Lookaround),
        "quantifier operand invalid");
    Matcher bound = match(BOUND);
    int least;
    int most;
    if (bound == null) {
      char symbol = pattern.charAt(at++);
      require(symbol != '{', "invalid repetition count(s)");
      least = symbol == '+' ? 1 : 0;
      most = symbol == '?' ? 1 : Repetition.UNBOUNDED;
    } else {
      least = Integer.parseInt(bound.group(1));
      most =
          bound.group(2) == null
              ? least
              : bound.group(3) == null ? Repetition.UNBOUNDED : Integer.parseInt(bound.group(3));
      require(
          least <= Math.min(most, MAX_BOUND) && (most <= MAX_BOUND || most == Repetition.UNBOUNDED),
          "invalid repetition count(s)");
    }
    Greediness greediness = accept("?") ? Greediness.NON_GREEDY : Greediness.GREEDY;
    boolean exact = bound != null && bound.group(2) == null;
    return new Repetition(
        atom, least, most, most == 0 ? Greediness.NONE : exact ? atom.greediness() : greediness);
  }

  private boolean seesQuantifier() {
    return sees("*")
        || sees("+")
        || sees("?")
        || (sees("{") && at + 1 < pattern.length() && Character.isDigit(pattern.charAt(at + 1)));
  }

  private RegexNode atom(int depth) {
    require(!seesQuantifier(), "quantifier operand invalid");
    boolean lines = byLine;
    if (accept("(")) {
      return parenthesised(depth + 1);
    } else if (accept("[")) {
      return new RegexNode.CharacterSet(bracket());
    } else if (accept(".")) {
      return new RegexNode.CharacterSet(character -> !lines || character != '\n');
    } else if (accept("^")) {
      return new RegexNode.Anchor(
          (text, place) -> place == 0 || (lines && text.charAt(place - 1) == '\n'));
    } else if (accept("$")) {
      return new RegexNode.Anchor(
          (text, place) -> place == text.length() || (lines && text.charAt(place) == '\n'));
    } else if (sees("\\")
        && at + 1 < pattern.length()
        && "AZmMyY".indexOf(pattern.charAt(at + 1)) >= 0) {
      at += 2;
      return new RegexNode.Anchor(classes.anchor(pattern.charAt(at - 1)));
    }
    IntPredicate shorthand = shorthand();
    if (shorthand != null) {
      return new RegexNode.CharacterSet(shorthand);
    }
    return new RegexNode.CharacterSet(single(character()));
  }

  private RegexNode parenthesised(int depth) {
    RegexNode node;
    if (sees("?=") || sees("?!") || sees("?<=") || sees("?<!")) {
      boolean ahead = !sees("?<");
      at += ahead ? 2 : 3;
      boolean negated = pattern.charAt(at - 1) == '!';
      lookaroundDepth++;
      node = new RegexNode.Lookaround(choice(depth), ahead, negated);
      lookaroundDepth--;
    } else {
      node =
          accept("?:") || lookaroundDepth > 0
              ? choice(depth)
              : new RegexNode.Group(++groups, choice(depth));
    }
    require(accept(")"), "parentheses () not balanced");
    return node;
  }

  private IntPredicate bracket() {
    boolean negated = accept("^");
    List<IntPredicate> members = new ArrayList<>();
    if (negated && byLine) {
      members.add(character -> character == '\n');
    }
    do {
      members.add(bracketMember());
    } while (!accept("]"));
    IntPredicate[] all = members.toArray(IntPredicate[]::new);
    return character -> {
      for (IntPredicate member : all) {
        if (member.test(character)) {
          return !negated;
        }
      }
      return negated;
    };
  }

  private IntPredicate bracketMember() {
    require(!sees("[.") && !sees("[="), "collating elements are not supported");
    IntPredicate named = shorthand();
    if (named == null && accept("[:")) {
      int end = pattern.indexOf(":]", at);
      String name = end < 0 ? "" : pattern.substring(at, end);
      named =
          classes.named(anyCase && (name.equals("upper") || name.equals("lower")) ? "alpha" : name);
      require(named != null, "the character class is not supported");
      at = end + 2;
    }
    if (named == null) {
      int low = character();
      named = !sees("-]") && accept("-") ? range(low, character()) : single(low);
    }
    require(!sees("-") || sees("-]"), "invalid character range");
    return named;
  }

  private IntPredicate single(int wanted) {
    return anyCase ? classes.inAnyCase(wanted) : character -> character == wanted;
  }

  private IntPredicate range(int low, int high) {
    require(low <= high, "invalid character range");
    return anyCase
        ? classes.inAnyCase(low, high)
        : character -> character >= low && character <= high;
  }

  private @Nullable IntPredicate shorthand() {
    int index =
        sees("\\") && at + 1 < pattern.length() ? "dswDSW".indexOf(pattern.charAt(at + 1)) : -1;
    if (index < 0) {
      return null;
    }
    at += 2;
    IntPredicate members =
        requireNonNull(classes.named(List.of("digit", "space", "word").get(index % 3)));
    return index < 3 ? members : members.negate();
  }

  private int character() {
    boolean escaped = accept("\\");
    require(at < pattern.length(), "it ends too soon");
    Matcher code = escaped ? match(CODE) : null;
    if (code != null) {
      return Integer.parseInt(code.group().substring(1), 16);
    }
    int next = pattern.codePointAt(at);
    at += Character.charCount(next);
    if (!escaped || !Character.isLetterOrDigit(next)) {
      return next;
    }
    int index = "abBefnrtv".indexOf(next);
    require(index >= 0, "the escape \\" + Character.toString(next) + " is not supported");
    return "\007\b\\\033\f\n\r\t\013".charAt(index);
  }

  private boolean sees(String expected) {
    return pattern.startsWith(expected, at);
  }

  private boolean accept(String expected) {
    boolean found = sees(expected);
    at += found ? expected.length() : 0;
    return found;
  }

  private @Nullable Matcher match(Pattern expected) {
    Matcher matcher = expected.matcher(pattern).region(at, pattern.length());
    boolean found = matcher.lookingAt();
    at = found ? matcher.end() : at;
    return found ? matcher : null;
  }

  private static void require(boolean valid, String otherwise) {
    if (!valid) {
      throw invalid(otherwise);
    }
  }

  private static DataException invalid(String reason) {
    return new DataException("invalid regular expression: " + reason);
  }
}
