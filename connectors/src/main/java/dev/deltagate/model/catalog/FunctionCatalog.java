package dev.deltagate.model.catalog;

import dev.deltagate.model.value.SqlType;
import java.util.Optional;
import java.util.Set;

/** What a server can tell the compiler about functions, operators and casts. */
public interface FunctionCatalog {
  /**
   * Has the server resolve an expression without computing it.
   *
   * @throws RejectedSqlException if the server finds fault with it
   */
  ResolvedCall resolve(String expression);

  /** Whether a function that is not built in has this name. */
  boolean defines(String name);

  /** The type's name in SQL, quoted and qualified; empty if this database has no such type. */
  Optional<String> typeName(SqlType type);

  /**
   * A digest of the functions and domains that have these names, and of the functions that those
   * call. With no names, it covers the definitions that could take the place of a built-in.
   */
  String revision(Set<String> names);

  /** Computes over the catalog's own connection. */
  FunctionServer server();
}
