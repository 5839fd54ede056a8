package dev.deltagate.model.catalog;

import dev.deltagate.model.value.SqlType;
import java.util.List;
import java.util.Set;

/**
 * A function or aggregate of the catalog.
 *
 * @param result its name is that of the only OUT parameter, or empty
 * @param columns the fields of a result that is a row, or empty
 * @param body its source, in whatever language
 */
public record FunctionDefinition(
    String name,
    Set<Trait> traits,
    List<Parameter> parameters,
    Parameter result,
    List<Parameter> columns,
    String body) {

  /** What decides how a call can be kept. */
  public enum Trait {
    AGGREGATE,
    RETURNS_SET,
    STRICT,
    /** It is written in SQL or PL/pgSQL, and its body would mean the same as part of a query. */
    INLINABLE,
    PLPGSQL,
    /** It runs with an empty search path, so a bare name in its body is a built-in's. */
    EMPTY_PATH,
    /** Another function of its name takes a domain, which queries do not tell from its base. */
    OVERLOADED_ON_DOMAIN
  }

  /**
   * An argument, a result or a field of one.
   *
   * @param modifier as in {@link Column}
   * @param domain the SQL name of its domain, or empty
   * @param fallback the SQL of its default, or empty
   */
  public record Parameter(String name, SqlType type, int modifier, String domain, String fallback) {
    public boolean isPolymorphic() {
      return type.kind() == SqlType.Kind.OTHER
          && type.name().matches("any(compatible)?(element|array|nonarray|enum|(multi)?range)?");
    }
  }

  public boolean is(Trait trait) {
    return traits.contains(trait);
  }
}
