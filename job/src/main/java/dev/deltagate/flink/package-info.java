/**
 * The engine's workers as Flink operators: the sources, the mirror, one operator for each level,
 * the results, and then the sinks. Everything that knows of checkpoints, key groups and metrics is
 * here.
 */
package dev.deltagate.flink;
