package dev.deltagate.source.postgres.reader.shared;

import dev.deltagate.source.postgres.protocol.ReplicationConnection;
import dev.deltagate.source.postgres.reader.offset.HistoryMarker;

/**
 * Where in which log a load stands.
 *
 * @param resume where the slot is to be read from, to bring the load's rows up to date
 * @param marker proves the log up to the snapshot that the rows come from
 */
public record LoadOrigin(
    ReplicationConnection.SystemIdentity system, long resume, HistoryMarker marker) {}
