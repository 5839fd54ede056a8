/**
 * The passes from a bound query to the engine's plan: push predicates down and order joins, turn
 * subqueries into joins, do the first again, give keys to joins on arrays, and lower the result to
 * columns by position.
 *
 * <p>No pass consults statistics. A plan fixes the shape of a savepoint, so it must follow from the
 * query and the tables' definitions alone. What counts is state: each join and top-k stores its
 * input, so rows are filtered and columns dropped before they get there.
 */
package dev.deltagate.sql.optimize;
