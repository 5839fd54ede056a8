package dev.deltagate.engine.operator;

import dev.deltagate.engine.exchange.RowOutput;
import dev.deltagate.engine.state.Cell;
import dev.deltagate.engine.state.SortedBag;
import dev.deltagate.engine.state.Store;
import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.value.DataException;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.Value;
import dev.deltagate.plan.Expression;
import dev.deltagate.plan.Relation;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A row that a side stores joins with what the other side holds at that moment. Over a tick that
 * sums to ΔL ⋈ R + L ⋈ ΔR + ΔL ⋈ ΔR in any order.
 *
 * <p>A side whose unmatched rows matter needs to know when a row gains its first match or loses its
 * last. Without a condition that is when the other side's bag stops or starts being empty; with
 * one, each row's matches are counted.
 */
public final class JoinOperator {
  private static final int LEFT = 0;
  private static final int RIGHT = 1;

  private static final Row TRUE = Row.of(Value.of(true));
  private static final Row FALSE = Row.of(Value.of(false));

  private final Relation.Join.Kind kind;
  private final boolean[] tracked;
  private final JoinSide[] sides;
  private final Store store;
  private final long space;
  private final RowOutput output;
  private final Expression.@Nullable Evaluator condition;
  private final Row leftNulls;
  private final Row rightNulls;
  private final boolean emitsPairs;

  public JoinOperator(
      Relation.Join join, List<JoinSide> sides, Store store, long space, RowOutput output) {
    this.kind = join.kind();
    this.tracked = new boolean[] {join.tracks(LEFT), join.tracks(RIGHT)};
    this.sides = sides.toArray(JoinSide[]::new);
    this.store = store;
    this.space = space;
    this.output = output;
    this.condition = join.condition() == null ? null : join.condition().compile();
    this.leftNulls = Row.nulls(join.left().types().size());
    this.rightNulls = Row.nulls(join.right().types().size());
    this.emitsPairs =
        kind == Relation.Join.Kind.INNER
            || kind == Relation.Join.Kind.LEFT
            || kind == Relation.Join.Kind.FULL;
  }

  /** Has both sides report their changes. */
  public void listen() {
    for (JoinSide side : sides) {
      side.addReader(this);
    }
  }

  /**
   * Takes a change that a side has stored.
   *
   * @param gone whether no copy of the row is left
   * @param flipped whether the key has got its first row on that side, or lost its last
   */
  void changed(
      int side, int bucket, byte[] key, Row row, long weight, boolean gone, boolean flipped) {
    SortedBag others = sides[1 - side].rows(bucket, key);
    if (condition == null) {
      joinOnKey(side, row, weight, others, flipped && tracked[1 - side]);
      return;
    }
    long matches = joinOnCondition(side, bucket, row, weight, others, condition, tracked[1 - side]);
    if (tracked[side]) {
      setMatches(matchCell(side, bucket, row), gone ? 0 : matches);
      emitUnpaired(side, row, matches > 0, weight);
    }
  }

  /** Emits the whole output for a bucket's stored rows, and counts their matches. */
  public void replay(int bucket) {
    replay(LEFT, bucket);
    if (tracked[RIGHT]) {
      replay(RIGHT, bucket);
    }
  }

  private void replay(int side, int bucket) {
    sides[side].forEachUnmatchable(bucket, (row, copies) -> emitUnpaired(side, row, false, copies));
    sides[side].forEachKey(
        bucket,
        (key, rows) -> {
          SortedBag others = sides[1 - side].rows(bucket, key);
          rows.forEach(
              (item, copies, rank) -> {
                replay(side, bucket, Row.wrap(item), copies, others);
                return true;
              });
        });
  }

  /**
   * Replays one stored row. Only left rows emit pairs and their errors, so that each comes once.
   */
  private void replay(int side, int bucket, Row row, long copies, SortedBag others) {
    long weight = side == LEFT ? copies : 0;
    if (condition == null && side == LEFT) {
      joinOnKey(side, row, weight, others, false);
    } else if (condition == null) {
      emitUnpaired(side, row, !others.isEmpty(), copies);
    } else {
      long matches = joinOnCondition(side, bucket, row, weight, others, condition, false);
      if (tracked[side]) {
        setMatches(matchCell(side, bucket, row), matches);
        emitUnpaired(side, row, matches > 0, copies);
      }
    }
  }

  private void joinOnKey(int side, Row row, long weight, SortedBag others, boolean othersFlip) {
    if (!others.isEmpty() && (emitsPairs || othersFlip)) {
      others.forEach(
          (item, copies, rank) -> {
            Row other = Row.wrap(item);
            if (emitsPairs) {
              output.emit(pair(side, row, other), Math.multiplyExact(weight, copies));
            }
            if (othersFlip) {
              flip(1 - side, other, weight > 0, copies);
            }
            return true;
          });
    }
    if (tracked[side]) {
      emitUnpaired(side, row, !others.isEmpty(), weight);
    }
  }

  /** Returns the total weight of the row's matches. At weight 0 it emits nothing. */
  private long joinOnCondition(
      int side,
      int bucket,
      Row row,
      long weight,
      SortedBag others,
      Expression.Evaluator test,
      boolean countForOthers) {
    long[] matches = {0};
    others.forEach(
        (item, copies, rank) -> {
          Row other = Row.wrap(item);
          Row pair = pair(side, row, other);
          long product = Math.multiplyExact(weight, copies);
          if (holds(test, pair, product)) {
            matches[0] += copies;
            if (emitsPairs && product != 0) {
              output.emit(pair, product);
            }
            if (countForOthers) {
              countMatch(1 - side, bucket, other, copies, weight);
            }
          }
          return true;
        });
    return matches[0];
  }

  private boolean holds(Expression.Evaluator test, Row pair, long weight) {
    try {
      return test.evaluate(pair) == Value.Bool.TRUE;
    } catch (DataException e) {
      if (weight != 0) {
        output.fail(String.valueOf(e.getMessage()), pair, weight);
      }
      return false;
    }
  }

  private void countMatch(int side, int bucket, Row row, long copies, long change) {
    Cell cell = matchCell(side, bucket, row);
    byte[] stored = cell.value();
    long before = stored == null ? 0 : new ByteReader(stored).readUnsigned();
    setMatches(cell, before + change);
    if (before == 0 || before + change == 0) {
      flip(side, row, before == 0, copies);
    }
  }

  private Cell matchCell(int side, int bucket, Row row) {
    return store.cell(space + side, bucket, row.bytes());
  }

  private void setMatches(Cell cell, long matches) {
    store.set(cell, matches == 0 ? null : new ByteWriter(10).writeUnsigned(matches).toArray());
  }

  private void flip(int side, Row row, boolean matched, long copies) {
    emitUnpaired(side, row, matched, copies);
    emitUnpaired(side, row, !matched, -copies);
  }

  /**
   * Emits the output that depends only on whether a row has a match, such as its NULL-padded form.
   */
  void emitUnpaired(int side, Row row, boolean matched, long weight) {
    switch (kind) {
      case LEFT, FULL -> {
        if (!matched) {
          output.emit(pair(side, row, side == LEFT ? rightNulls : leftNulls), weight);
        }
      }
      case SEMI, ANTI -> {
        if (matched == (kind == Relation.Join.Kind.SEMI)) {
          output.emit(row, weight);
        }
      }
      case MARK -> output.emit(row.concat(matched ? TRUE : FALSE), weight);
      case INNER -> {}
    }
  }

  private static Row pair(int side, Row row, Row other) {
    return side == LEFT ? row.concat(other) : other.concat(row);
  }
}
