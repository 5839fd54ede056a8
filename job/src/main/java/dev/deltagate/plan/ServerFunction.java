package dev.deltagate.plan;

import dev.deltagate.model.value.SqlType;
import java.io.Serializable;

/**
 * An expression that a source's server computes.
 *
 * @param sql refers to its arguments as {@link dev.deltagate.model.catalog.FunctionServer} has it
 * @param revision changes when a function that it calls is replaced
 */
public record ServerFunction(String source, String sql, String revision, SqlType type)
    implements Serializable {}
