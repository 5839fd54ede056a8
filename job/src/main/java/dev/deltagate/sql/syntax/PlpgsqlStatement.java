package dev.deltagate.sql.syntax;

import java.util.List;

/**
 * A statement of the part of PL/pgSQL that only computes a value: no loops, writes or exceptions.
 * As in PostgreSQL, each expression is a SELECT of its own.
 */
public sealed interface PlpgsqlStatement {
  /** An entry of DECLARE. The variable starts as NULL; a default is an {@link Assign} after it. */
  record Declare(String variable, TypeName type) implements PlpgsqlStatement {}

  /** {@code variable := value}. */
  record Assign(String variable, SelectStatement value) implements PlpgsqlStatement {}

  /** {@code SELECT … INTO variable}, which takes the first row, or NULL. */
  record SelectInto(String variable, SelectStatement query) implements PlpgsqlStatement {}

  /** IF. An ELSIF is another one in {@code otherwise}. */
  record If(
      SelectStatement condition, List<PlpgsqlStatement> then, List<PlpgsqlStatement> otherwise)
      implements PlpgsqlStatement {}

  /** RETURN with a value. */
  record Return(SelectStatement value) implements PlpgsqlStatement {}

  /** RETURN QUERY, with any bare RETURN that follows it. */
  record ReturnQuery(SelectStatement query) implements PlpgsqlStatement {}
}
