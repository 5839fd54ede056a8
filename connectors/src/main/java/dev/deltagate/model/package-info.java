/**
 * The vocabulary that sources, the engine and sinks share. It knows neither Flink nor any database.
 *
 * <p>In the order that data flows: {@code catalog} describes tables, {@code change} is what a
 * source sends, and {@code delta} is what a sink receives. They are made of {@code value}s and
 * placed by {@code cursor}s, and {@code codec} turns them into bytes.
 */
package dev.deltagate.model;
