package dev.deltagate.model.catalog;

import dev.deltagate.model.value.SqlType;
import java.util.List;

/**
 * Something that a database defines itself, and that PostgreSQL may use in place of a built-in.
 *
 * @param name a function's or operator's bare name
 * @param types a function's or operator's parameters, a cast's source and target, or the type that
 *     an operator class is the default for. Domains are looked through.
 * @param required how many of the parameters a call must give
 * @param description how a message names it, such as {@code operator public.>(price,price)}
 */
public record UserDefined(
    Kind kind, String name, List<SqlType> types, int required, String description) {

  /** What is defined. Aggregates count as functions. */
  public enum Kind {
    FUNCTION,
    OPERATOR,
    CAST,
    OPERATOR_CLASS
  }
}
