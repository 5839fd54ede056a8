/**
 * Typed expressions: how they are built, reasoned about, printed and evaluated.
 *
 * <p>A {@link dev.deltagate.sql.expression.Scalar} is plain data with one kind of inner node. That
 * keeps a pass over expressions to a few lines, and lets GROUP BY match expressions with {@code
 * equals}. During planning each variable has an id of its own. In the final plan the ids are column
 * indexes, and a {@link dev.deltagate.sql.expression.RowExpression} compiles the tree to closures.
 *
 * <p>An expression <em>may raise</em> if it fails for ordinary values, as a division or a cast from
 * text does. Overflow does not count. Queries guard such expressions, as in {@code n <> 0 AND total
 * / n > 1}, so no pass may move one to where it would see more rows.
 */
package dev.deltagate.sql.expression;
