/**
 * From a definition to a running job: compile the queries against the sources' catalogs, check
 * everything that can be checked, and only then touch the databases and the state.
 */
package dev.deltagate.run;
