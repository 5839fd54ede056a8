/**
 * PostgreSQL's SELECT, parsed by recursive descent with the server's own lexical rules and operator
 * precedence.
 *
 * <p>JSqlParser 5.4 accepts most of this language but does not read it as PostgreSQL does. Of 18
 * probes of precedence and quoting it rejected three, among them {@code a = b IS NULL} and an
 * escaped quote in an {@code E} string, and silently misread five: {@code a || b + c}, {@code a * b
 * ^ c}, {@code a || b ->> 'x'}, {@code a @> b || c}, and a dollar-quoted string, which it took for
 * a column. A misread query is a wrong answer that no later check can catch.
 *
 * <p>The tree is small because special syntax becomes what the server makes of it: LIKE is the
 * operator {@code ~~}, and {@code AT TIME ZONE} a call of {@code timezone}.
 */
package dev.deltagate.sql.syntax;
