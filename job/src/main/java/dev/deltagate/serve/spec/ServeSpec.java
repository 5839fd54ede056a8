package dev.deltagate.serve.spec;

import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.source.SourceSpec;
import java.io.Serializable;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What one job serves.
 *
 * @param owner the same for all jobs that may share a server, which are those of one pipeline
 * @param run the job's own id
 * @param markFile the local file of the {@code ServedMark}, if the job runs embedded
 */
public record ServeSpec(
    ServeSettings settings,
    String pipeline,
    String owner,
    String run,
    List<ServedQuery> queries,
    Map<String, SourceSpec> sources,
    Cursors startAfter,
    @Nullable String markFile)
    implements Serializable {}
