/**
 * What a checkpoint or savepoint says about itself, and whether a run may start from it.
 *
 * <p>The manifest is operator state, not a file beside the savepoint, so it is always of the same
 * instant as the rows and travels with them when Flink or its Kubernetes operator takes one.
 */
package dev.deltagate.savepoint;
