package dev.deltagate.sink.search;

import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.problem.Problem;
import dev.deltagate.settings.Secret;
import dev.deltagate.settings.Settings;
import dev.deltagate.sink.HttpAnswers;
import dev.deltagate.sink.TrustedCertificates;
import java.io.IOException;
import java.io.Serializable;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The settings that all search sinks have.
 *
 * @param maxBytes of one request's documents
 * @param definition the JSON from which each new index is made, or null to copy the live one's
 */
record SearchIndex(
    Secret url,
    TrustedCertificates trusted,
    String name,
    @Nullable String definition,
    Duration timeout,
    int maxBytes)
    implements Serializable {
  /** Holds each index's position, under the index's name. */
  static final String POSITIONS = "deltagate_positions";

  static SearchIndex from(Settings settings, int defaultMaxBytes, String... furtherKeys) {
    settings.allow(
        Stream.concat(
                Stream.of(
                    "url",
                    "url-file",
                    "ca-file",
                    "api-key",
                    "api-key-file",
                    "index",
                    "index-settings-file",
                    "timeout",
                    "max-bytes"),
                Stream.of(furtherKeys))
            .toArray(String[]::new));
    Secret url = settings.secret("url").orElseThrow(() -> settings.missing("url"));
    URI address =
        HttpAnswers.address(url)
            .filter(uri -> uri.getRawQuery() == null && uri.getRawFragment() == null)
            .orElseThrow(
                () ->
                    settings.error(
                        "url",
                        "is not an http or https URL with a host, and without credentials or a query",
                        "give one such as http://localhost:9200; credentials have keys of their own"));
    Duration timeout = settings.duration("timeout").orElse(Duration.ofMinutes(1));
    if (timeout.isZero()) {
      throw settings.error(
          "timeout", "is zero", "give the longest that a request may take, such as 1m");
    }
    String name = settings.requiredText("index");
    if (name.equals(POSITIONS)) {
      throw settings.error("index", "is where sinks keep their positions", "use another name");
    }
    return new SearchIndex(
        url,
        TrustedCertificates.from(settings, "https".equalsIgnoreCase(address.getScheme())),
        name,
        settings.path("index-settings-file").map(file -> definition(settings, file)).orElse(null),
        timeout,
        settings.integer("max-bytes", 1, 1 << 28).orElse(defaultMaxBytes));
  }

  private static String definition(Settings settings, Path file) {
    try {
      String text = Files.readString(file);
      if (SearchClient.JSON.readTree(text).isObject()) {
        return text;
      }
    } catch (IOException e) {
      // Reported below, like JSON that is not an object.
    }
    throw settings.error(
        "index-settings-file", "is not a readable file with one JSON object", "correct " + file);
  }

  /** The server's URL, without a slash at its end. */
  String address() {
    return url.reveal().strip().replaceFirst("/+$", "");
  }

  String identity(String type) {
    return type + " " + address() + " " + name;
  }

  /** Leaves room for the part that fills the buffer, so that it usually makes one request. */
  int bufferBytes() {
    return Math.max(1 << 20, maxBytes / 4 * 3);
  }

  static Optional<Problem> reservedColumn(ResultSchema schema, Set<String> reserved) {
    return schema.names().stream()
        .filter(reserved::contains)
        .findFirst()
        .map(
            column ->
                Problem.of(
                    "the column " + column + " has a name that the index needs for itself",
                    "rename it with AS"));
  }
}
