package dev.deltagate.sink;

import dev.deltagate.delta.ResultSchema;
import java.io.Serializable;

/** The query whose deltas a sink receives. */
public record Feed(String pipeline, String query, ResultSchema schema) implements Serializable {}
