package dev.deltagate.sink.search;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.model.value.Row;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.sink.Bisection;
import dev.deltagate.sink.rows.RowStore;
import dev.deltagate.sink.rows.RowWrite;
import java.io.IOException;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** An OpenSearch or Elasticsearch index, and its position. */
final class OpenSearchStore implements RowStore {
  private static final int NOT_FOUND = 404;
  private static final int CONFLICT = 409;
  private static final String POSITIONS_DEFINITION =
      """
      {"settings": {"number_of_shards": 1, "auto_expand_replicas": "0-1", "hidden": true},
       "mappings": {"dynamic": false}}
      """;

  private final SearchIndex index;
  private final SearchClient client;
  private final IndexAlias alias;
  private final String positionPath;

  /** The condition that the position is as it was last seen, or null if there was none. */
  private @Nullable String unchanged;

  private IndexAlias.@Nullable Concrete rebuilt;

  OpenSearchStore(SearchIndex index, SearchClient client) {
    this.index = index;
    this.client = client;
    this.alias = new IndexAlias(index, client);
    this.positionPath = "/" + SearchIndex.POSITIONS + "/_doc/" + SearchClient.segment(index.name());
  }

  @Override
  public String id(ResultSchema schema, Row row) {
    return DocumentIds.of(schema, row, text -> true);
  }

  @Override
  public Optional<String> loadPosition() throws IOException {
    SearchClient.Response response = client.call("GET", positionPath);
    if (IndexAlias.isMissing(response)
        || (response.status() == NOT_FOUND && response.body().has("found"))) {
      unchanged = null;
      return Optional.empty();
    }
    remember(response.require());
    return Optional.of(response.body().path("_source").path("position").asText());
  }

  @Override
  public void savePosition(String text) throws IOException {
    if (unchanged == null) {
      alias.createUnlessPresent(
          SearchIndex.POSITIONS, SearchClient.JSON.readTree(POSITIONS_DEFINITION));
    }
    SearchClient.Response response =
        client.call(
            "PUT",
            positionPath + "?" + Objects.requireNonNullElse(unchanged, "op_type=create"),
            SearchClient.JSON.createObjectNode().put("position", text));
    if (response.status() == CONFLICT) {
      throw new IOException("the index's position was lost, or another run has written it");
    }
    remember(response.require());
  }

  private void remember(JsonNode document) {
    unchanged =
        "if_seq_no="
            + document.path("_seq_no").asLong()
            + "&if_primary_term="
            + document.path("_primary_term").asLong();
  }

  @Override
  public List<Bisection.Rejected<RowWrite>> write(List<RowWrite> writes, long version)
      throws IOException {
    // Without require_alias, a write to an index that was deleted would make a new one.
    String target = rebuilt == null ? index.name() : rebuilt.name();
    return new BulkWrite(client, target, rebuilt == null).send(writes, version, index.maxBytes());
  }

  @Override
  public void beginRebuild() throws IOException {
    rebuilt = alias.createNext();
  }

  @Override
  public void finishRebuild() throws IOException {
    alias.moveTo(requireNonNull(rebuilt));
    rebuilt = null;
  }

  /** A delete whose condition cannot hold is authorized as any write is, and changes nothing. */
  @Override
  public void requireAccess() throws IOException {
    alias.requireWholeIndex();
    for (String name : List.of(index.name(), SearchIndex.POSITIONS)) {
      SearchClient.Response response =
          client.call(
              "DELETE",
              "/"
                  + SearchClient.segment(name)
                  + "/_doc/_?if_seq_no=0&if_primary_term="
                  + Integer.MAX_VALUE);
      if (response.errorCode().equals("index_closed_exception")) {
        throw DeltagateException.invalid("the index " + name + " is closed", "open it");
      }
    }
  }

  @Override
  public boolean hasRows() throws IOException {
    if (alias.live().isEmpty()) {
      return false;
    }
    alias.refresh(index.name());
    return client
            .call("GET", "/" + SearchClient.segment(index.name()) + "/_count")
            .require()
            .path("count")
            .asLong()
        > 0;
  }

  @Override
  public String incarnation() throws IOException {
    return alias.live().map(IndexAlias.Concrete::uuid).orElse("");
  }
}
