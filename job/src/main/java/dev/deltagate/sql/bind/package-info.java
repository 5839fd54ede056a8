/**
 * Gives a parsed query its meaning: resolves names, settles types as PostgreSQL does, and builds
 * the algebra. Whatever it does not understand it refuses.
 *
 * <p>A subquery, view or CTE in FROM shows its columns as expressions over its own variables, not
 * as computed values. They are computed where they are used, which is where PostgreSQL computes
 * them, so a division in a view raises only for the rows that the query keeps.
 *
 * <p>Aggregates, window functions, subqueries and functions that yield rows each need a node
 * beneath the expression that holds them. Binding leaves a variable in their place, and a {@code
 * PlanBuilder} adds the node when the clause's turn comes.
 */
package dev.deltagate.sql.bind;
