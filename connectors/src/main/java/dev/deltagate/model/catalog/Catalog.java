package dev.deltagate.model.catalog;

import dev.deltagate.model.value.SqlType;
import dev.deltagate.problem.Problem;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One source's names, as a query sees them. Failures are {@link
 * dev.deltagate.problem.DeltagateException}s.
 */
public interface Catalog {
  /** What a name in FROM can be. */
  sealed interface Entry permits Table, View {}

  /** A view, whose SQL resolves in the same source and yields the named columns. */
  record View(TableName name, String sql, List<String> columns) implements Entry {}

  /** A result column as the server describes it, with its {@code pg_type} name. */
  record Described(String name, String type) {}

  /** Finds a table or view by exact name; without a schema, along the search path. */
  Optional<Entry> find(@Nullable String schema, String name);

  /** What {@link #find} would find, in a form to compare later. An empty schema means none. */
  default Resolution resolve(String schema, String name) {
    return Resolution.ofNothing(schema, name);
  }

  /** Empty if there is no server to ask. */
  default Optional<Inheritance> inheritance(TableName table) {
    return Optional.empty();
  }

  /** The unqualified names that {@link #find} knows, for suggestions. */
  List<String> names();

  /** Finds a type that the database defines, such as an enum. A domain gives its base type. */
  default Optional<SqlType> findType(@Nullable String schema, String name) {
    return Optional.empty();
  }

  /** False for an enum whose labels the source knows, but not in which order they come. */
  default boolean knowsOrder(SqlType type) {
    return true;
  }

  /** The names of a composite type's fields that have a collation of their own. */
  default List<String> collatedFields(SqlType composite) {
    return List.of();
  }

  /** The database's own collation, in the terms of {@link Column#collation}. */
  default String collation() {
    return "";
  }

  /** The server's collations; empty if there is no server to ask. */
  default Optional<Collations> collations() {
    return Optional.empty();
  }

  /** The locale by which the database maps case and classifies characters; empty for "C". */
  default String characterClasses() {
    return "";
  }

  /** The database's encoding, by PostgreSQL's name for it. */
  default String encoding() {
    return "UTF8";
  }

  /** The operators, casts, default operator classes and functions that could replace a built-in. */
  default List<UserDefined> userDefined() {
    return List.of();
  }

  /**
   * Describes the user-defined functions and operators that the server resolves a query's own text
   * to. Views that it reads are left out. Empty if the server does not say.
   */
  default Optional<List<String>> userDefinedIn(String sql) {
    return Optional.empty();
  }

  /** Describes the user-defined functions and operators that a view's own definition calls. */
  default List<String> userDefinedIn(View view) {
    return List.of();
  }

  /** Describes the user-defined functions and operators that a generated column calls. */
  default List<String> userDefinedIn(TableName table, Column generated) {
    return List.of();
  }

  /** The server's functions; empty if there is no server to ask. */
  default Optional<FunctionCatalog> functions() {
    return Optional.empty();
  }

  /** Says so if a generated column holds other values than its expression gives. */
  default Optional<Problem> drift(TableName table, Column generated) {
    return Optional.empty();
  }

  /** Says so if row security hides rows of a table that the view itself reads. */
  default Optional<Problem> hiddenRows(View view) {
    return Optional.empty();
  }

  /**
   * Has the server parse and describe a query without running it; empty if there is no server.
   *
   * @throws RejectedSqlException if the server finds fault with it
   */
  default Optional<List<Described>> describe(String sql) {
    return Optional.empty();
  }
}
