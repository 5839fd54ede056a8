package dev.deltagate.sink.search;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.model.value.Row;
import dev.deltagate.sink.Bisection;
import dev.deltagate.sink.rows.RowStore;
import dev.deltagate.sink.rows.RowWrite;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import org.apache.commons.lang3.ArrayUtils;
import org.jspecify.annotations.Nullable;

/**
 * A Meilisearch index, and its position. The server applies an index's tasks in order, so what a
 * killed run has enqueued comes before anything that the next run sends.
 */
final class MeilisearchStore implements RowStore {
  /** The primary key, which each document has besides the row's columns. */
  static final String ID = "_id";

  private static final Pattern PLAIN_ID = Pattern.compile("[\\w-]+");
  private static final String POSITIONS = path(SearchIndex.POSITIONS) + "/documents";

  private final SearchIndex index;
  private final SearchClient client;
  private final MeilisearchTasks tasks;
  private final String next;
  private Optional<String> position = Optional.empty();

  /** When the index that is being built was created, or null if none is. */
  private @Nullable String rebuilt;

  MeilisearchStore(SearchIndex index, SearchClient client) {
    this.index = index;
    this.client = client;
    this.tasks = new MeilisearchTasks(client);
    this.next = index.name() + "-deltagate-next";
  }

  private static String path(String name) {
    return "/indexes/" + name;
  }

  @Override
  public String id(ResultSchema schema, Row row) {
    return DocumentIds.of(schema, row, PLAIN_ID.asMatchPredicate());
  }

  @Override
  public Optional<String> loadPosition() throws IOException {
    position =
        find(POSITIONS + "/" + index.name()).map(document -> document.path("position").asText());
    return position;
  }

  private Optional<JsonNode> find(String path) throws IOException {
    SearchClient.Response response = client.call("GET", path);
    return response.errorCode().matches("(index|document)_not_found")
        ? Optional.empty()
        : Optional.of(response.require());
  }

  /** Meilisearch has no conditional write, so the comparison is a step of its own. */
  @Override
  public void savePosition(String text) throws IOException {
    Optional<String> expected = position;
    if (!loadPosition().equals(expected)) {
      throw new IOException("the index's position was lost, or another run has written it");
    }
    ArrayNode documents = SearchClient.JSON.createArrayNode();
    documents.addObject().put(ID, index.name()).put("position", text);
    tasks.require(client.call("POST", POSITIONS + "?primaryKey=" + ID, documents));
    position = Optional.of(text);
  }

  @Override
  public List<Bisection.Rejected<RowWrite>> write(List<RowWrite> writes, long version)
      throws IOException {
    String documents = path(rebuilt == null ? index.name() : next) + "/documents";
    List<BulkEntry> puts = new ArrayList<>();
    List<BulkEntry> deletes = new ArrayList<>();
    for (RowWrite write : writes) {
      byte[] json = write.json();
      (json == null ? deletes : puts)
          .add(
              new BulkEntry(
                  write,
                  json == null ? utf8(",\"" + write.id() + "\"") : document(write.id(), json)));
    }
    List<Bisection.Rejected<RowWrite>> rejected = new ArrayList<>();
    rejected.addAll(
        BulkEntry.send(
            deletes,
            index.maxBytes() - 1,
            some -> submit(documents + "/delete-batch", "application/json", array(some))));
    rejected.addAll(
        BulkEntry.send(
            puts,
            index.maxBytes(),
            some ->
                submit(
                    documents + "?primaryKey=" + ID, SearchClient.NDJSON, BulkEntry.join(some))));
    return rejected;
  }

  private Optional<String> submit(String path, String contentType, byte[] body) throws IOException {
    return tasks.rejection(client.call("POST", path, contentType, body));
  }

  /** One line: the row's object, with the id in front. An id needs no escaping. */
  private static byte[] document(String id, byte[] row) {
    byte[] start = utf8("{\"" + ID + "\":\"" + id + (row.length > 2 ? "\"," : "\""));
    return ByteBuffer.allocate(start.length + row.length)
        .put(start)
        .put(row, 1, row.length - 1)
        .put((byte) '\n')
        .array();
  }

  /** Each entry starts with a comma, and the first becomes the opening bracket. */
  private static byte[] array(List<BulkEntry> ids) {
    byte[] array = ArrayUtils.add(BulkEntry.join(ids), (byte) ']');
    array[0] = '[';
    return array;
  }

  private static byte[] utf8(String text) {
    return text.getBytes(StandardCharsets.UTF_8);
  }

  @Override
  public void beginRebuild() throws IOException {
    // This is enqueued even if there is no such index, so that it comes after a killed run's swap.
    tasks.requireUnless("index_not_found", client.call("DELETE", path(next)));
    create(next);
    String definition = index.definition();
    Optional<JsonNode> settings =
        definition == null
            ? find(path(index.name()) + "/settings")
            : Optional.of(SearchClient.JSON.readTree(definition));
    if (settings.isPresent()) {
      tasks.require(client.call("PATCH", path(next) + "/settings", settings.get()));
    }
    rebuilt = createdAt(next);
  }

  @Override
  public void finishRebuild() throws IOException {
    if (!createdAt(next).equals(rebuilt)) {
      throw new IOException("the index " + next + " was deleted while it was being built");
    }
    if (incarnation().isEmpty()) {
      create(index.name());
    }
    ArrayNode swaps = SearchClient.JSON.createArrayNode();
    swaps.addObject().putArray("indexes").add(index.name()).add(next);
    // A second swap would undo the first.
    tasks.require(client.callOnce("POST", "/swap-indexes", swaps));
    if (!incarnation().equals(rebuilt)) {
      throw new IOException("the index " + next + " has not taken the place of " + index.name());
    }
    rebuilt = null;
    tasks.require(client.call("DELETE", path(next)));
  }

  private void create(String name) throws IOException {
    tasks.require(
        client.callOnce(
            "POST",
            "/indexes",
            SearchClient.JSON.createObjectNode().put("uid", name).put("primaryKey", ID)));
  }

  /** A write without a body is authorized first, and then refused as malformed. */
  @Override
  public void requireAccess() throws IOException {
    for (String name : List.of(index.name(), next)) {
      var unused = find(path(name) + "/settings");
      client.call("POST", path(name) + "/documents");
      client.call("POST", path(name) + "/documents/delete-batch");
    }
    client.call("PATCH", path(next) + "/settings");
    for (String path : List.of(POSITIONS, "/indexes", "/swap-indexes")) {
      client.call("POST", path);
    }
    client.call("GET", "/tasks?limit=1").require();
    var unused = hasRows();
  }

  @Override
  public boolean hasRows() throws IOException {
    return !incarnation().isEmpty()
        && !client
            .call("GET", path(index.name()) + "/documents?limit=1")
            .require()
            .path("results")
            .isEmpty();
  }

  @Override
  public String incarnation() throws IOException {
    return createdAt(index.name());
  }

  private String createdAt(String name) throws IOException {
    return find(path(name)).map(found -> found.path("createdAt").asText()).orElse("");
  }
}
