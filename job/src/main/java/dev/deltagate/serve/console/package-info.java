/**
 * The console's files and the JSON that it reads. It asks for one page of rows and the latest
 * batches twice a second rather than follow the stream, so its cost depends neither on the size of
 * a result nor on how fast it changes. These routes may change with the console.
 */
package dev.deltagate.serve.console;
