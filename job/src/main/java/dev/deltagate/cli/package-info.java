/** The command line, a client of the Java API. Results go to standard output, all else to error. */
package dev.deltagate.cli;
