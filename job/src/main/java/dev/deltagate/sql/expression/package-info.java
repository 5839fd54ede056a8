/**
 * Typed expressions: how they are built, reasoned about, printed and evaluated.
 *
 * <p>A {@link dev.deltagate.sql.expression.Scalar} is plain data with one kind of inner node, so a
 * pass over expressions is a few lines and structural equality is what GROUP BY needs. While a
 * query is planned its variables have identities; in the finished plan they are column indexes,
 * inside a {@link dev.deltagate.sql.expression.RowExpression} that compiles to a tree of closures.
 *
 * <p>An expression is <em>partial</em> if it raises for ordinary values, as a division or a cast
 * from text does. Queries guard such expressions with other conditions, so no pass may move one to
 * where it would see more rows.
 */
package dev.deltagate.sql.expression;
