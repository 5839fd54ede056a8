/**
 * PostgreSQL's built-in functions, operators and casts, with its rules for choosing among
 * overloads.
 *
 * <p>A plan holds only a {@link dev.deltagate.sql.function.Signature}, and finds the code again by
 * name when it runs. Each family declares its overloads in a {@code switch} on the name, so a query
 * pays to link only the functions that it uses.
 *
 * <p>Every function must give the same bytes for the same arguments in every JVM, or a retraction
 * would not cancel its row. So none reads a clock, a default zone or a default locale, and floating
 * point goes through {@link StrictMath}. Input that a function does not understand is an error, not
 * an approximation.
 */
package dev.deltagate.sql.function;
