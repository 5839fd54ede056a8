/** The benchmarks. {@code docs/performance.md} gives their method and results. */
package dev.deltagate.bench;
