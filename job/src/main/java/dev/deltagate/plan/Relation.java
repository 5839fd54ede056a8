package dev.deltagate.plan;

import dev.deltagate.model.catalog.Column;
import dev.deltagate.model.catalog.Table;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.SqlType;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A bag of rows, described by how it follows from tables. Stateful relations name their keys by
 * column index, so anything computed is a {@link Project} below them.
 */
public sealed interface Relation extends Serializable {
  List<SqlType> types();

  List<Relation> inputs();

  /** This relation and all below it, each once however many read it. */
  default List<Relation> descendants() {
    Set<Relation> seen = Collections.newSetFromMap(new IdentityHashMap<>());
    List<Relation> all = new ArrayList<>(List.of(this));
    for (int i = 0; i < all.size(); i++) {
      all.get(i).inputs().stream().filter(seen::add).forEach(all::add);
    }
    return all;
  }

  /** Whether an operator with stored state computes it. */
  default boolean isStateful() {
    return !inputs().isEmpty()
        && !(this instanceof Filter
            || this instanceof Project
            || this instanceof Expand
            || this instanceof Repeat
            || this instanceof Union
            || this instanceof Side);
  }

  /** Some columns of a table. */
  record Scan(Table table, List<Column> columns) implements Relation {
    @Override
    public List<SqlType> types() {
      return columns.stream().map(Column::type).toList();
    }

    @Override
    public List<Relation> inputs() {
      return List.of();
    }
  }

  /** Fixed rows. */
  record Constant(List<SqlType> types, List<Row> rows) implements Relation {
    @Override
    public List<Relation> inputs() {
      return List.of();
    }
  }

  /** The pipeline's clock. It has no rows; its node tells each {@link Timed} the time. */
  record Clock() implements Relation {
    @Override
    public List<SqlType> types() {
      return List.of(SqlType.TIMESTAMPTZ);
    }

    @Override
    public List<Relation> inputs() {
      return List.of();
    }
  }

  /** The rows of the nearest {@link Recursion} around it. */
  record Iteration(List<SqlType> types) implements Relation {
    @Override
    public List<Relation> inputs() {
      return List.of();
    }
  }

  /** A relation with one input. */
  sealed interface Unary extends Relation {
    Relation input();

    @Override
    default List<SqlType> types() {
      return input().types();
    }

    @Override
    default List<Relation> inputs() {
      return List.of(input());
    }
  }

  /** The rows for which the predicate is true. */
  record Filter(Relation input, Expression predicate) implements Unary {}

  /** For each input row, a row of the expressions' values. */
  record Project(Relation input, List<Expression> columns) implements Unary {
    @Override
    public List<SqlType> types() {
      return columns.stream().map(Expression::type).toList();
    }
  }

  /** Each input row once for each row that the function returns for it, with that row appended. */
  record Expand(Relation input, SetFunction function) implements Unary {
    @Override
    public List<SqlType> types() {
      return concat(input.types(), function.types());
    }
  }

  /** Each row as many times as a bigint column of it says; not at all if that is below one. */
  record Repeat(Relation input, int column) implements Unary {}

  /** Each row, followed by the expression's present value, and by its error's message or NULL. */
  record Timed(Relation input, TimedExpression expression) implements Unary {
    @Override
    public List<SqlType> types() {
      return concat(input.types(), List.of(expression.type(), SqlType.TEXT));
    }
  }

  /**
   * Each row, followed by the server's value for it, and by its error's message or NULL.
   *
   * @param key the columns that the arguments read
   */
  record ServerCall(
      Relation input, ServerFunction function, List<Expression> arguments, List<Integer> key)
      implements Unary {
    @Override
    public List<SqlType> types() {
      return concat(input.types(), List.of(function.type(), SqlType.TEXT));
    }
  }

  /**
   * The rows of an input that reads them again through an {@link Iteration}. The last column is a
   * row's depth, which is one more than that of the row that it came from.
   *
   * @param distinct whether a row counts only once, at its least depth, as under UNION
   * @param limit see {@link QueryOptions#recursionLimit}
   */
  record Recursion(Relation input, boolean distinct, int limit) implements Unary {}

  /** All rows of all inputs, which have the same types. */
  record Union(List<Relation> inputs) implements Relation {
    @Override
    public List<SqlType> types() {
      return inputs.get(0).types();
    }
  }

  /**
   * Pairs of rows that agree on the keys and satisfy the condition.
   *
   * @param condition a predicate over the left row followed by the right one
   */
  record Join(
      Kind kind, Relation left, Relation right, List<Key> keys, @Nullable Expression condition)
      implements Relation {

    /** What becomes of rows with and without a match. */
    public enum Kind {
      INNER,
      LEFT,
      FULL,
      /** The left rows that have a match. */
      SEMI,
      /** The left rows that have none. */
      ANTI,
      /** Each left row, followed by whether it has a match. */
      MARK
    }

    /**
     * A left and a right column that must be equal. Their types match, up to an integer's width.
     */
    public record Key(int left, int right, boolean nullsMatch) implements Serializable {}

    /** Whether the output depends on which rows of a side (0 or 1) have no match. */
    public boolean tracks(int side) {
      return side == 0 ? kind != Kind.INNER : kind == Kind.FULL;
    }

    public Side side(int side) {
      Function<Key, Integer> column = side == 0 ? Key::left : Key::right;
      return new Side(
          inputs().get(side),
          side,
          keys.stream().map(column).toList(),
          keys.stream().filter(key -> !key.nullsMatch).map(column).toList(),
          tracks(side));
    }

    @Override
    public List<SqlType> types() {
      return switch (kind) {
        case INNER, LEFT, FULL -> concat(left.types(), right.types());
        case SEMI, ANTI -> left.types();
        case MARK -> concat(left.types(), List.of(SqlType.BOOL));
      };
    }

    @Override
    public List<Relation> inputs() {
      return List.of(left, right);
    }
  }

  /**
   * One input of a join, as it is stored. Plans have none: the dataflow puts them in.
   *
   * @param side 0 for the left input, 1 for the right
   * @param strict the key columns in which a NULL matches nothing
   * @param tracked whether it matters if a row has a match
   */
  record Side(Relation input, int side, List<Integer> key, List<Integer> strict, boolean tracked)
      implements Unary {}

  /**
   * A row for each group: its columns, then the calls' results.
   *
   * @param total whether there is a row even on empty input; only without group columns
   */
  record Aggregate(Relation input, List<Integer> groups, List<AggregateCall> calls, boolean total)
      implements Unary {
    @Override
    public List<SqlType> types() {
      return concat(
          groups.stream().map(input.types()::get).toList(),
          calls.stream().map(call -> call.function().type()).toList());
    }
  }

  /**
   * The rows of each partition whose rank is in {@code (offset, offset + limit]}. Rows that tie
   * under ROW_NUMBER are ordered by their bytes.
   *
   * @param limit {@link Long#MAX_VALUE} for none
   * @param numbered whether each row is followed by its rank, a bigint
   */
  record TopK(
      Relation input,
      List<Integer> partition,
      List<SortColumn> order,
      Ranking ranking,
      long offset,
      long limit,
      boolean numbered)
      implements Unary {

    /** How ties are ranked. */
    public enum Ranking {
      ROW_NUMBER,
      RANK,
      DENSE_RANK
    }

    @Override
    public List<SqlType> types() {
      return numbered ? concat(input.types(), List.of(SqlType.INT8)) : input.types();
    }
  }

  /**
   * Each row, followed by the calls' results over its partition. Rows that tie in the whole order
   * are ordered by their bytes.
   *
   * @param peerColumns how many of the order's first columns the query wrote. Rows that agree on
   *     them are peers, and the other columns only break ties.
   */
  record Window(
      Relation input,
      List<Integer> partition,
      List<SortColumn> order,
      int peerColumns,
      List<WindowCall> calls)
      implements Unary {
    @Override
    public List<SqlType> types() {
      return concat(input.types(), calls.stream().map(call -> call.function().type()).toList());
    }
  }

  private static List<SqlType> concat(List<SqlType> first, List<SqlType> second) {
    return Stream.concat(first.stream(), second.stream()).toList();
  }
}
