/**
 * Errors and warnings that a user must hear about, each with a message, details and a hint. This
 * package is part of the public API.
 */
package dev.deltagate.problem;
