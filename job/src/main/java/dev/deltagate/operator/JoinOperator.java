package dev.deltagate.operator;

import dev.deltagate.plan.Expression;
import dev.deltagate.plan.Relation;
import dev.deltagate.state.Cell;
import dev.deltagate.state.SortedBag;
import dev.deltagate.state.Store;
import dev.deltagate.value.ByteReader;
import dev.deltagate.value.ByteWriter;
import dev.deltagate.value.DataException;
import dev.deltagate.value.Row;
import dev.deltagate.value.Value;
import org.jspecify.annotations.Nullable;

/**
 * A row joins with what the other side holds at that moment, and is then stored. Over a tick that
 * sums to ΔL ⋈ R + L ⋈ ΔR + ΔL ⋈ ΔR in any order.
 *
 * <p>A side whose unmatched rows matter needs to know when a row gains its first match or loses its
 * last. Without a condition that is when the other side's bag stops or starts being empty; with
 * one, each row's matches are counted.
 */
public final class JoinOperator implements Operator {
  public static final int LEFT = 0;
  public static final int RIGHT = 1;

  /** Added to a port for a row with a NULL key, which matches nothing and is not stored. */
  public static final int UNMATCHABLE = 2;

  private static final Row TRUE = Row.of(Value.of(true));
  private static final Row FALSE = Row.of(Value.of(false));

  private final Relation.Join.Kind kind;
  private final Store store;
  private final long space;
  private final Output output;
  private final Expression.@Nullable Evaluator condition;
  private final Row leftNulls;
  private final Row rightNulls;
  private final boolean emitsPairs;

  public JoinOperator(Relation.Join join, Store store, long space, Output output) {
    this.kind = join.kind();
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

  /** Whether it matters if a row of that side has a match. */
  public static boolean tracks(Relation.Join.Kind kind, int side) {
    return side == LEFT ? kind != Relation.Join.Kind.INNER : kind == Relation.Join.Kind.FULL;
  }

  @Override
  public void apply(int port, int bucket, byte[] key, Row row, long weight) {
    if (port >= UNMATCHABLE) {
      emitAlone(port - UNMATCHABLE, row, false, weight);
      return;
    }
    SortedBag own = new SortedBag(store, space + (long) port * SortedBag.SPACES, bucket, key);
    boolean wasEmpty = own.isEmpty();
    long copies = own.add(row.bytes(), weight);
    boolean flipped = wasEmpty != own.isEmpty();
    SortedBag others = new SortedBag(store, space + (1L - port) * SortedBag.SPACES, bucket, key);
    if (condition == null) {
      joinOnKey(port, row, weight, others, flipped && tracks(kind, 1 - port));
      return;
    }
    long matches = joinOnCondition(port, bucket, row, weight, others, condition);
    if (tracks(kind, port)) {
      setMatches(matchCell(port, bucket, row), copies == 0 ? 0 : matches);
      emitAlone(port, row, matches > 0, weight);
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
    if (tracks(kind, side)) {
      emitAlone(side, row, !others.isEmpty(), weight);
    }
  }

  /** Returns the total weight of the row's matches. */
  private long joinOnCondition(
      int side, int bucket, Row row, long weight, SortedBag others, Expression.Evaluator test) {
    long[] matches = {0};
    others.forEach(
        (item, copies, rank) -> {
          Row other = Row.wrap(item);
          Row pair = pair(side, row, other);
          long product = Math.multiplyExact(weight, copies);
          if (holds(test, pair, product)) {
            matches[0] += copies;
            if (emitsPairs) {
              output.emit(pair, product);
            }
            if (tracks(kind, 1 - side)) {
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
      output.fail(String.valueOf(e.getMessage()), pair, weight);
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
    return store.cell(space + 2L * SortedBag.SPACES + side, bucket, row.bytes());
  }

  private void setMatches(Cell cell, long matches) {
    store.set(cell, matches == 0 ? null : new ByteWriter(10).writeUnsigned(matches).toArray());
  }

  private void flip(int side, Row row, boolean matched, long copies) {
    emitAlone(side, row, matched, copies);
    emitAlone(side, row, !matched, -copies);
  }

  /** Emits what a row yields apart from its pairs. */
  private void emitAlone(int side, Row row, boolean matched, long weight) {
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
