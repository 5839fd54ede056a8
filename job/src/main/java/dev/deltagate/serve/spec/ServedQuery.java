package dev.deltagate.serve.spec;

import dev.deltagate.model.delta.ResultSchema;
import java.io.Serializable;
import java.util.List;

/**
 * A query that is served.
 *
 * @param index its place among all of the pipeline's queries
 * @param worker the worker of the results that feeds its copy
 * @param version changes whenever its copy must be rebuilt
 * @param everyWrite {@code mode: events}
 * @param asciiCase whether its database ignores the case of only ASCII letters in a {@code citext}
 * @param sources those that it reads
 */
public record ServedQuery(
    String name,
    int index,
    int worker,
    String version,
    ResultSchema schema,
    boolean everyWrite,
    boolean readsClock,
    boolean asciiCase,
    List<String> sources,
    String sql,
    PlanStep plan)
    implements Serializable {
  /** Whether no two rows ever have the same key, not even between two events of a batch. */
  public boolean hasUniqueKeys() {
    return schema.keyed() && !everyWrite;
  }
}
