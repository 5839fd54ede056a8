/** The stdout sink: JSON Lines for a pipe, and a readable form for a terminal. At least once. */
package dev.deltagate.sink.stdout;
