/**
 * The compiler's own relational algebra, between the syntax and the engine's plan.
 *
 * <p>The plan names columns by position, which every rewrite would have to renumber. Here each
 * column is a variable that one node defines and any node above may use, so a predicate or a join
 * can move without being changed. A variable that no input defines belongs to an enclosing query,
 * which is all there is to a correlated subquery. A subtree that is needed twice is copied with
 * fresh variables.
 */
package dev.deltagate.sql.algebra;
