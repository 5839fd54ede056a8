package dev.deltagate.sink.search;

import com.fasterxml.jackson.core.io.JsonStringEncoder;
import com.fasterxml.jackson.databind.JsonNode;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.sink.Bisection;
import dev.deltagate.sink.HttpAnswers;
import dev.deltagate.sink.Outage;
import dev.deltagate.sink.rows.RowWrite;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/** Sends writes through OpenSearch's bulk API, until each has been applied or rejected. */
final class BulkWrite {
  private static final int NOT_FOUND = 404;
  private static final int CONFLICT = 409;

  /** Errors of the index that come with status 400, as those of a document do. */
  private static final Pattern ABOUT_THE_INDEX =
      Pattern.compile(
          "(index_closed|invalid_index_name|action_request_validation)_exception"
              + "|illegal_argument_exception: (no write index|pipeline with id|request \\[)");

  private final SearchClient client;
  private final String path;
  private final List<Bisection.Rejected<RowWrite>> rejected = new ArrayList<>();

  BulkWrite(SearchClient client, String index, boolean isAlias) {
    this.client = client;
    this.path =
        "/"
            + SearchClient.segment(index)
            + "/_bulk?filter_path=error,items.*.status,items.*.error"
            + (isAlias ? "&require_alias=true" : "");
  }

  /** Returns the writes that were rejected. */
  List<Bisection.Rejected<RowWrite>> send(List<RowWrite> writes, long version, int maxBytes)
      throws IOException {
    byte[] afterId =
        ("\",\"version\":" + version + ",\"version_type\":\"external_gte\"}}\n")
            .getBytes(StandardCharsets.UTF_8);
    byte[] index = "{\"index\":{\"_id\":\"".getBytes(StandardCharsets.UTF_8);
    byte[] delete = "{\"delete\":{\"_id\":\"".getBytes(StandardCharsets.UTF_8);
    List<BulkEntry> entries = new ArrayList<>(writes.size());
    ByteWriter out = new ByteWriter();
    for (RowWrite write : writes) {
      byte[] json = write.json();
      out.reset()
          .write(json == null ? delete : index)
          .write(JsonStringEncoder.getInstance().quoteAsUTF8(write.id()))
          .write(afterId);
      if (json != null) {
        out.write(json).writeByte('\n');
      }
      entries.add(new BulkEntry(write, out.toArray()));
    }
    List<Bisection.Rejected<RowWrite>> unsendable =
        BulkEntry.send(entries, maxBytes, this::request);
    rejected.addAll(unsendable);
    return rejected;
  }

  private Optional<String> request(List<BulkEntry> entries) throws IOException {
    List<BulkEntry> left = new ArrayList<>(entries);
    return client.retries().repeat(() -> attempt(left));
  }

  /**
   * Removes the entries that need not be sent again. Returns why the request was rejected whole.
   */
  private Optional<String> attempt(List<BulkEntry> left) throws IOException {
    SearchClient.Response response =
        client.call("POST", path, SearchClient.NDJSON, BulkEntry.join(left));
    if (isRejection(response.status(), SearchClient.reason(response.body().path("error")))) {
      return Optional.of(response.describe());
    }
    JsonNode items = response.require().path("items");
    if (items.size() != left.size()) {
      throw new IOException(
          "the server answered for " + items.size() + " of " + left.size() + " documents");
    }
    List<BulkEntry> again = new ArrayList<>();
    String outage = "";
    for (int i = 0; i < items.size(); i++) {
      RowWrite write = left.get(i).write();
      JsonNode item = items.get(i).path(write.json() == null ? "delete" : "index");
      int status = item.path("status").asInt();
      if (!item.has("error")
          && (status / 100 == 2 || (status == NOT_FOUND && write.json() == null))) {
        continue;
      }
      String reason = SearchClient.reason(item.path("error"));
      if (HttpAnswers.isOutage(status)) {
        again.add(left.get(i));
        outage = "the server answered " + status + " for a document: " + reason;
      } else if (isRejection(status, reason)) {
        rejected.add(new Bisection.Rejected<>(write, reason));
      } else {
        throw new IOException("the server answered " + status + " for a document: " + reason);
      }
    }
    if (again.isEmpty()) {
      return Optional.empty();
    }
    boolean partial = again.size() < left.size();
    left.clear();
    left.addAll(again);
    throw partial ? Outage.partial(outage) : new Outage(outage, Duration.ZERO);
  }

  /** A conflict means that another run has written a newer version. */
  private static boolean isRejection(int status, String reason) {
    return HttpAnswers.isRejection(status)
        && status != CONFLICT
        && !ABOUT_THE_INDEX.matcher(reason).lookingAt();
  }
}
