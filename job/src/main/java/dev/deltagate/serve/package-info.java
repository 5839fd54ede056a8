/**
 * Serves results over HTTP. {@code copy} stores them, {@code http} has the routes for rows and
 * changes, {@code electric} speaks Electric's protocol, and {@code console} is the web console.
 */
package dev.deltagate.serve;
