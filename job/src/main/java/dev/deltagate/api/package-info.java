/**
 * Deltagate's Java API. Start at {@link dev.deltagate.api.Pipeline}.
 *
 * <p>This package and {@code dev.deltagate.problem} are the public surface, and stay compatible.
 * Every other package may change in any release.
 */
package dev.deltagate.api;
