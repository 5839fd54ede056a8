/**
 * Compiles PostgreSQL's SELECT into a plan that the engine can keep up to date.
 *
 * <p>{@code syntax} parses, {@code bind} resolves names and types into the {@code algebra}, and
 * {@code optimize} rewrites that and lowers it. {@code expression}, {@code function}, {@code regex}
 * and {@code aggregate} are what then runs for each row.
 *
 * <p>The compiler has its own idea of every type, since with several sources no server can be
 * asked. With one, the server describes the query too, and a disagreement is a refusal.
 */
package dev.deltagate.sql;
