/**
 * Reads the mappings of a pipeline file, with line numbers for errors. Sources and sinks read their
 * own settings through it. A secret stays a reference until it is used.
 */
package dev.deltagate.settings;
