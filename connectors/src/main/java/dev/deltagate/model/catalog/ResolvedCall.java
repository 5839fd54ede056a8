package dev.deltagate.model.catalog;

import dev.deltagate.model.value.SqlType;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * An expression as the server understands it.
 *
 * @param function the outermost function that it calls, if it calls any
 * @param userDefined describes each function and operator in it that is not built in
 * @param mutable the functions in it that are not IMMUTABLE
 * @param names the names of the functions in it that are not built in
 * @param revision see {@link FunctionCatalog#revision}; it was taken before the rest was read
 */
public record ResolvedCall(
    SqlType type,
    Optional<FunctionDefinition> function,
    List<String> userDefined,
    List<Mutable> mutable,
    Set<String> names,
    String revision) {

  /** A function that is STABLE, or else VOLATILE. */
  public record Mutable(String name, boolean stable, boolean builtIn) {}
}
