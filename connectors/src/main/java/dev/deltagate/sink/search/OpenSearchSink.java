package dev.deltagate.sink.search;

import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.problem.Problem;
import dev.deltagate.settings.Secret;
import dev.deltagate.settings.Settings;
import dev.deltagate.sink.Retries;
import dev.deltagate.sink.rows.RowStore;
import dev.deltagate.sink.rows.RowStoreSink;
import java.nio.charset.StandardCharsets;
import java.util.Base64;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Keeps an index of OpenSearch or Elasticsearch equal to the result. It uses only the API that the
 * two share.
 */
public final class OpenSearchSink implements RowStoreSink {
  private static final long serialVersionUID = 1L;
  private static final int DEFAULT_MAX_BYTES = 5 << 20;

  /** The engine allows 255, and each rebuild adds a suffix. */
  private static final int MAX_NAME_BYTES = 220;

  private static final Set<String> METADATA_FIELDS =
      Set.of(
          "_id",
          "_index",
          "_source",
          "_routing",
          "_version",
          "_seq_no",
          "_field_names",
          "_ignored");

  private final String type;
  private final SearchIndex index;
  private final @Nullable Secret apiKey;
  private final @Nullable String username;
  private final @Nullable Secret password;

  /** {@code type} is {@code opensearch} or {@code elasticsearch}. */
  public OpenSearchSink(String type, Settings settings) {
    this.type = type;
    this.index =
        SearchIndex.from(settings, DEFAULT_MAX_BYTES, "username", "password", "password-file");
    this.apiKey = settings.secret("api-key").orElse(null);
    this.username = settings.text("username").orElse(null);
    this.password = settings.secret("password").orElse(null);
    if (!index.name().matches("(?![-_+.])[^\\p{Lu}\\p{Cc}\\\\/*?\"<>|,#: ]+")
        || index.name().getBytes(StandardCharsets.UTF_8).length > MAX_NAME_BYTES) {
      throw settings.error(
          "index",
          "is \"" + index.name() + "\"",
          "use up to "
              + MAX_NAME_BYTES
              + " lower-case letters, digits, - and _, and start with a letter");
    }
    if ((username == null) != (password == null)) {
      throw settings.missing(username == null ? "username" : "password");
    }
    if (apiKey != null && username != null) {
      throw settings.error("api-key", "is given together with a username", "keep one of them");
    }
  }

  @Override
  public String identity() {
    return index.identity(type);
  }

  @Override
  public Optional<Problem> misfit(ResultSchema schema) {
    return RowStoreSink.super
        .misfit(schema)
        .or(() -> SearchIndex.reservedColumn(schema, METADATA_FIELDS));
  }

  @Override
  public int bufferBytes() {
    return index.bufferBytes();
  }

  @Override
  public RowStore connect(Retries retries) {
    return new OpenSearchStore(index, new SearchClient(index, authorization(), retries));
  }

  private @Nullable String authorization() {
    if (password != null) {
      byte[] login = (username + ":" + password.reveal()).getBytes(StandardCharsets.UTF_8);
      return "Basic " + Base64.getEncoder().encodeToString(login);
    }
    return apiKey == null ? null : "ApiKey " + apiKey.reveal().strip();
  }
}
