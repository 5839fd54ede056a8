package dev.deltagate.savepoint;

import java.io.Serializable;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A query as it was written. With it, a run can finish what a killed one began before it takes an
 * edit, and can tell an edit from a query that is only planned differently.
 *
 * @param key null if it is derived
 */
public record QueryText(String sql, @Nullable List<String> key, boolean everyWrite)
    implements Serializable {}
