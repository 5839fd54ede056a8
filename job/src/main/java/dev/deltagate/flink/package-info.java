/**
 * The engine's workers as Flink operators: sources, the mirror, one operator for each level, the
 * results, then a sink for each outlet. Everything that knows of checkpoints, key groups and
 * metrics is here.
 */
package dev.deltagate.flink;
