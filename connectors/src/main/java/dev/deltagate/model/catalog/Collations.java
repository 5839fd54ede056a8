package dev.deltagate.model.catalog;

import java.util.List;
import java.util.Map;
import java.util.Optional;

/** A server's collations, and the order that it gives text under them. */
public interface Collations {
  ServerCollation ofDatabase();

  /** By column name, the collations of a table's columns that do not have the database's. */
  Map<String, ServerCollation> ofColumns(TableName table);

  /** Finds a collation by exact name; if the schema is empty, along the search path. */
  Optional<ServerCollation> named(String schema, String name);

  /** The collation of a type that is written so in SQL, unless it is the database's. */
  Optional<ServerCollation> ofType(String sqlName);

  /** The version that the server's ICU or C library now has for it; empty if it does not say. */
  String version(ServerCollation collation);

  /**
   * The strings in the server's order. Those that the collation calls equal go by their bytes.
   * Empty if the server cannot be asked, because the database is not in UTF8 or the role may not
   * use the collation's schema.
   */
  Optional<List<String>> sorted(ServerCollation collation, List<String> strings);
}
