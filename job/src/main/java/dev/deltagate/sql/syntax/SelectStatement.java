package dev.deltagate.sql.syntax;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A query as it is written. */
public sealed interface SelectStatement {
  int at();

  /**
   * One SELECT.
   *
   * @param groupingSets one set for a plain GROUP BY; none without the clause
   */
  record Select(
      int at,
      boolean distinct,
      List<Term> distinctOn,
      List<Item> items,
      List<From> from,
      @Nullable Term where,
      List<List<Term>> groupingSets,
      @Nullable Term having,
      Map<String, Term.Window> windows)
      implements SelectStatement {

    /** {@code SELECT *} of one table. */
    public static Select all(int at, From table) {
      List<Item> star = List.of(new Item(new Term.Star(at, List.of()), null));
      return new Select(
          at, false, List.of(), star, List.of(table), null, List.of(), null, Map.of());
    }
  }

  /** VALUES. */
  record Values(int at, List<List<Term>> rows) implements SelectStatement {}

  /** UNION, INTERSECT or EXCEPT. */
  record SetOperation(int at, Kind kind, boolean all, SelectStatement left, SelectStatement right)
      implements SelectStatement {
    /** Which of the three. */
    public enum Kind {
      UNION,
      INTERSECT,
      EXCEPT
    }
  }

  /** A query with ORDER BY, LIMIT, OFFSET or FETCH. */
  record Ordered(
      int at,
      SelectStatement body,
      List<Sort> order,
      @Nullable Term limit,
      @Nullable Term offset,
      boolean ties)
      implements SelectStatement {}

  /** A query with common table expressions. */
  record With(int at, boolean recursive, List<Definition> definitions, SelectStatement body)
      implements SelectStatement {}

  /** One common table expression. */
  record Definition(
      String name,
      List<String> columns,
      SelectStatement query,
      @Nullable Search search,
      @Nullable Cycle cycle) {}

  /** A recursive query's SEARCH clause. */
  record Search(boolean depthFirst, List<String> by, String sequence) {}

  /** A recursive query's CYCLE clause. */
  record Cycle(List<String> by, String mark, Term marked, Term unmarked, String path) {}

  /** An entry of the select list. */
  record Item(Term term, @Nullable String alias) {}

  /** An entry of ORDER BY. */
  record Sort(Term term, boolean descending, boolean nullsFirst) {}
}
