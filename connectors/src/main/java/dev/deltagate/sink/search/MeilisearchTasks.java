package dev.deltagate.sink.search;

import com.fasterxml.jackson.databind.JsonNode;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.sink.Retries;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Waits for Meilisearch's tasks. It answers each write at once, and applies it later. */
record MeilisearchTasks(SearchClient client) {
  private static final long LONGEST_POLL_MILLIS = 100;
  private static final int TOO_LARGE = 413;

  /** The error codes that blame a document. */
  private static final Pattern ABOUT_A_DOCUMENT =
      Pattern.compile(
          "invalid_(document|geo|vector)\\w*|missing_document_id|malformed_payload|\\w*fields_limit_(reached|exceeded)");

  /** Waits for the task that the answer names, which must succeed. */
  void require(SearchClient.Response enqueued) throws IOException {
    requireUnless(null, enqueued);
  }

  /** As {@link #require}, except that the task may fail with this code. */
  void requireUnless(@Nullable String code, SearchClient.Response enqueued) throws IOException {
    Optional<JsonNode> error = await(enqueued);
    if (error.isPresent() && !error.get().path("code").asText().equals(code)) {
      throw failure(error.get());
    }
  }

  /** Waits for a task that writes documents, and returns why they were rejected, if they were. */
  Optional<String> rejection(SearchClient.Response enqueued) throws IOException {
    // A proxy in front of the server refuses a large request in its own words.
    if (enqueued.status() == TOO_LARGE
        || ABOUT_A_DOCUMENT.matcher(enqueued.errorCode()).matches()) {
      return Optional.of(enqueued.describe());
    }
    Optional<JsonNode> error = await(enqueued);
    if (error.isPresent()
        && !ABOUT_A_DOCUMENT.matcher(error.get().path("code").asText()).matches()) {
      throw failure(error.get());
    }
    return error.map(SearchClient::reason);
  }

  private static IOException failure(JsonNode error) {
    if (error.path("code").asText().startsWith("invalid_settings")) {
      throw DeltagateException.invalid(
          SearchClient.reason(error), "correct the index-settings-file");
    }
    return new IOException("a task failed: " + SearchClient.reason(error));
  }

  private Optional<JsonNode> await(SearchClient.Response enqueued) throws IOException {
    String path = "/tasks/" + enqueued.require().path("taskUid").asLong(-1);
    long startNanos = System.nanoTime();
    while (true) {
      // The wait is thus overshot by at most a tenth.
      long waitedMillis = TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - startNanos);
      Retries.sleep(Duration.ofMillis(Math.min(2 + waitedMillis / 10, LONGEST_POLL_MILLIS)));
      JsonNode task = client.call("GET", path).require();
      switch (task.path("status").asText()) {
        case "enqueued", "processing" -> {}
        case "succeeded" -> {
          return Optional.empty();
        }
        case "failed" -> {
          return Optional.of(task.path("error"));
        }
        default -> throw new IOException("a task ended as " + task.path("status").asText());
      }
    }
  }
}
