package dev.deltagate.sql.syntax;

import dev.deltagate.sql.syntax.Term.Frame;
import dev.deltagate.sql.syntax.Term.FrameBound;
import dev.deltagate.sql.syntax.Term.FrameBound.Place;
import java.util.Locale;

/** Parses a window's frame. */
record FrameParser(Tokens tokens, TermParser terms) {
  boolean seesFrame() {
    return tokens.seesAny("rows", "range", "groups");
  }

  Frame frame() {
    int at = tokens.at();
    Frame.Unit unit = Frame.Unit.valueOf(tokens.next().text().toUpperCase(Locale.ROOT));
    boolean between = tokens.accept("between");
    FrameBound start = bound();
    FrameBound end = FrameBound.CURRENT_ROW;
    if (between) {
      tokens.expect("and");
      end = bound();
    }
    if (start.place() == Place.UNBOUNDED_FOLLOWING
        || end.place() == Place.UNBOUNDED_PRECEDING
        || start.place().compareTo(end.place()) > 0) {
      throw new Refusal(
          at,
          "a frame cannot end before it starts",
          "write BETWEEN the earlier AND the later bound");
    }
    return new Frame(unit, start, end, exclusion());
  }

  private FrameBound bound() {
    if (tokens.accept("current", "row")) {
      return FrameBound.CURRENT_ROW;
    } else if (tokens.accept("unbounded", "preceding")) {
      return new FrameBound(Place.UNBOUNDED_PRECEDING, null);
    } else if (tokens.accept("unbounded", "following")) {
      return new FrameBound(Place.UNBOUNDED_FOLLOWING, null);
    }
    Term offset = terms.term();
    if (tokens.accept("preceding")) {
      return new FrameBound(Place.PRECEDING, offset);
    }
    tokens.expect("following");
    return new FrameBound(Place.FOLLOWING, offset);
  }

  private Frame.Exclusion exclusion() {
    if (!tokens.accept("exclude") || tokens.accept("no", "others")) {
      return Frame.Exclusion.NO_OTHERS;
    } else if (tokens.accept("current", "row")) {
      return Frame.Exclusion.CURRENT_ROW;
    } else if (tokens.accept("group")) {
      return Frame.Exclusion.GROUP;
    }
    tokens.expect("ties");
    return Frame.Exclusion.TIES;
  }
}
