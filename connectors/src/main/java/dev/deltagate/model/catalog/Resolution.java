package dev.deltagate.model.catalog;

import java.io.Serializable;
import java.util.Map;

/**
 * What a name in FROM stood for at some moment. It is cheap to get again, and is only compared.
 *
 * @param schema empty if the name was not qualified
 * @param found the schema in which it was found, or empty if it was not
 * @param definition a digest of a view's definition, or empty for a table
 * @param children a digest of the tables that inherit from it, or empty if none does
 * @param columns a digest of each column's place, type and collation, by its name
 */
public record Resolution(
    String schema,
    String name,
    String found,
    String definition,
    String children,
    Map<String, String> columns)
    implements Serializable {

  public static Resolution ofNothing(String schema, String name) {
    return new Resolution(schema, name, "", "", "", Map.of());
  }
}
