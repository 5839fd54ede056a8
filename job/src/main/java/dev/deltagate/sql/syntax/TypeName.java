package dev.deltagate.sql.syntax;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A type as it is written, with SQL's spellings turned into {@code pg_type} names.
 *
 * @param unit the smallest field that an interval keeps, or empty
 */
public record TypeName(
    @Nullable String schema, String name, List<Integer> modifiers, String unit, boolean array) {}
