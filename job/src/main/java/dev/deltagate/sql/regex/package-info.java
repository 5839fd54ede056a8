/**
 * PostgreSQL's regular expressions, without back references.
 *
 * <p>{@code java.util.regex} cannot stand in for them. It takes the first alternative that matches
 * where PostgreSQL takes the longest, it can run for exponential time, and it overflows the stack
 * on long input at a length that varies from run to run, so a row and its retraction could
 * disagree.
 *
 * <p>Here each node of an expression maps a set of positions to the set that it can reach, forwards
 * or backwards. Running backwards from everywhere finds where matches start, running forwards from
 * one start finds where it can end, and meeting in the middle divides a match among its groups. The
 * sets are compressed bitmaps, so a step costs the positions in them, not the text's length.
 */
package dev.deltagate.sql.regex;
