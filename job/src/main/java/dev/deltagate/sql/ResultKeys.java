package dev.deltagate.sql;

import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.problem.Spelling;
import dev.deltagate.sql.algebra.Dependencies;
import dev.deltagate.sql.expression.Scalar.Variable;
import dev.deltagate.sql.syntax.Refusal;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Decides which output columns identify a row. */
final class ResultKeys {
  private ResultKeys() {}

  static ResultSchema schema(
      List<String> names,
      List<Variable> columns,
      Dependencies dependencies,
      @Nullable List<String> declared) {
    requireDistinct(names, "the query has two columns named", "give each its own alias");
    List<SqlType> types = columns.stream().map(Variable::type).toList();
    if (declared != null) {
      requireDistinct(declared, "the key repeats the column", "");
      return new ResultSchema(
          names, types, declared.stream().map(name -> indexOf(name, names)).toList(), true);
    }
    // In a record's JSON, SQL's NULL and JSON's null look alike. So a json column that can be NULL
    // cannot tell rows apart.
    List<Variable> candidates =
        columns.stream()
            .distinct()
            .filter(column -> !column.type().isJson() || dependencies.isNotNull(column))
            .toList();
    Optional<List<Integer>> derived =
        dependencies.key(candidates).map(key -> key.stream().map(columns::indexOf).toList());
    return new ResultSchema(
        names,
        types,
        derived.orElse(IntStream.range(0, names.size()).boxed().toList()),
        derived.isPresent());
  }

  private static int indexOf(String name, List<String> names) {
    if (!names.contains(name)) {
      throw new Refusal(
          Refusal.NOWHERE,
          "the key names \"" + name + "\", which is not a column of the query",
          Spelling.suggest(name, names));
    }
    return names.indexOf(name);
  }

  private static void requireDistinct(List<String> names, String problem, String hint) {
    Set<String> seen = new HashSet<>();
    for (String name : names) {
      if (!seen.add(name)) {
        throw new Refusal(Refusal.NOWHERE, problem + " \"" + name + '"', hint);
      }
    }
  }
}
