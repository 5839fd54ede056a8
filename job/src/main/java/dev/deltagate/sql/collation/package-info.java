/**
 * Orders text as a server's collation does.
 *
 * <p>The engine compares text by code point only. To get another order, the binder has {@link
 * dev.deltagate.sql.collation.SortKeys} put a key in front of each value. The order's description
 * is a constant in the plan, so a query is rebuilt when its order or ICU4J changes.
 *
 * <p>A locale's name does not say how it orders: {@code en_US.UTF-8} is one order in glibc 2.17,
 * another in 2.28 and a third in musl, and ICU has changed an order without changing its version.
 * So {@link dev.deltagate.sql.collation.OrderCheck} has the server sort a fixed sample, and an
 * order is used only if it gives the same result. The sample cannot hold all of Unicode, so the
 * check also says which characters it vouches for.
 */
package dev.deltagate.sql.collation;
