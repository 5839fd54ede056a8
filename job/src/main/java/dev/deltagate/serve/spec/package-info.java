/** What is served and to whom, as plain records that travel in the job graph. */
package dev.deltagate.serve.spec;
