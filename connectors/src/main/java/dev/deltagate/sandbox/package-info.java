/**
 * Real servers that live as long as a demo, a test or a benchmark: PostgreSQL above all.
 *
 * <p>Logical decoding cannot be imitated faithfully, so nothing here imitates it. The server is the
 * machine's own where there is one, listens on loopback only, and keeps all its files in one
 * temporary folder.
 */
package dev.deltagate.sandbox;
