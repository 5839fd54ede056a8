package dev.deltagate.sink.search;

import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.problem.Problem;
import dev.deltagate.settings.Secret;
import dev.deltagate.settings.Settings;
import dev.deltagate.sink.Retries;
import dev.deltagate.sink.rows.RowStore;
import dev.deltagate.sink.rows.RowStoreSink;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Keeps an index of Meilisearch equal to the result. */
public final class MeilisearchSink implements RowStoreSink {
  private static final long serialVersionUID = 1L;

  /** Each task has a large fixed cost. */
  private static final int DEFAULT_MAX_BYTES = 16 << 20;

  private final SearchIndex index;
  private final @Nullable Secret apiKey;

  public MeilisearchSink(Settings settings) {
    this.index = SearchIndex.from(settings, DEFAULT_MAX_BYTES);
    this.apiKey = settings.secret("api-key").orElse(null);
    if (!index.name().matches("[\\w-]{1,380}")) {
      throw settings.error(
          "index", "is \"" + index.name() + "\"", "use up to 380 letters, digits, - and _");
    }
  }

  @Override
  public String identity() {
    return index.identity("meilisearch");
  }

  @Override
  public Optional<Problem> misfit(ResultSchema schema) {
    return RowStoreSink.super
        .misfit(schema)
        .or(() -> SearchIndex.reservedColumn(schema, Set.of(MeilisearchStore.ID)));
  }

  @Override
  public int bufferBytes() {
    return index.bufferBytes();
  }

  @Override
  public RowStore connect(Retries retries) {
    return new MeilisearchStore(
        index,
        new SearchClient(
            index, apiKey == null ? null : "Bearer " + apiKey.reveal().strip(), retries));
  }
}
