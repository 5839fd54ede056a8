/**
 * SQL values and every form that they take: stored bytes, keys, PostgreSQL's text and JSON.
 *
 * <p>A value does not know its type; a {@link dev.deltagate.model.value.SqlType} beside it says how
 * to read it. Java's own types would lose what PostgreSQL can hold (an infinite date, a numeric
 * NaN, 24:00, an array's bounds), so a value keeps PostgreSQL's representation, and nothing here
 * consults the JVM's zone or locale.
 *
 * <p>Three equalities are kept apart. Rows are equal by their bytes. Ordered keys are equal as in
 * SQL, which joins and groups need. Identities are equal when a reader of the JSON could not tell
 * the values apart, which decides whether a row has changed.
 */
package dev.deltagate.model.value;
