/**
 * Nets each query's rows by key, and turns a finished tick into a batch.
 *
 * <p>A query keeps its present result by key, and for each key touched since it last published,
 * what the key held then. Publishing compares the two. A tick that is not published, because the
 * result is in error or a table is still loading, simply leaves those notes for the next: that is a
 * resync. One worker owns a whole query, since an error anywhere in it holds all of its output.
 */
package dev.deltagate.engine.result;
