/**
 * The passes from a bound query to the engine's plan, in order: push predicates down and order
 * joins, turn subqueries into joins, push down and order again, give keys to joins on arrays, and
 * replace variables by column positions.
 *
 * <p>No pass consults statistics. A plan fixes the shape of a savepoint, so it must follow from the
 * query and the tables' definitions alone. The goal is little state: each join and top-k stores its
 * input, so rows are filtered and columns dropped before they get there.
 */
package dev.deltagate.sql.optimize;
