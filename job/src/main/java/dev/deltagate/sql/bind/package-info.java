/**
 * Gives a parsed query its meaning: resolves names, assigns types as PostgreSQL does, and builds
 * the logical plan. Whatever it does not understand it refuses.
 *
 * <p>The output columns of a subquery, view or CTE in FROM are inlined as expressions. They are
 * computed where they are used, which is where PostgreSQL computes them, so a division in a view
 * raises only for the rows that the query keeps.
 *
 * <p>Aggregates, window functions, subqueries and set-returning functions each need a node beneath
 * the expression that holds them. Binding leaves a placeholder variable in their place, and {@code
 * PlanBuilder} adds the node when it reaches their clause.
 */
package dev.deltagate.sql.bind;
