package dev.deltagate.model.catalog;

import java.io.Serializable;

/**
 * A collation as a source's server defines it.
 *
 * @param id what the server finds it by: in PostgreSQL, its OID
 * @param sql its quoted and qualified name; empty for the database's default
 * @param order the locale that orders text, in the terms of {@link Column#collation}
 * @param characters the locale that maps case; empty if only ASCII has case
 * @param rules the ICU rules that it adds to its locale's, or empty
 */
public record ServerCollation(
    String source,
    String id,
    String sql,
    String order,
    String characters,
    String rules,
    boolean deterministic)
    implements Serializable {
  private static final String ICU = "-x-icu";

  public boolean isIcu() {
    return order.endsWith(ICU);
  }

  /** The locale as its provider names it, such as {@code en-US} or {@code en_US.UTF-8}. */
  public String locale() {
    return isIcu() ? order.substring(0, order.length() - ICU.length()) : order;
  }
}
