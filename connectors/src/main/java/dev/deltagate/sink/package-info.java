/**
 * What all sinks share: their contract, the spelling of records, and skipping a replay.
 *
 * <p>A replay after a crash is identical to what it repeats, so no sink needs a two-phase commit.
 * One that stores its position with its data is exactly once; any other is at least once, with the
 * same record ids. Either way, a checksum in the position proves that the replay is identical.
 */
package dev.deltagate.sink;
