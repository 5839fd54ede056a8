package dev.deltagate.sink;

import dev.deltagate.settings.Secret;
import java.net.URI;
import java.net.URISyntaxException;
import java.net.http.HttpHeaders;
import java.time.Duration;
import java.time.Instant;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeParseException;
import java.util.Optional;
import java.util.Set;

/** What an HTTP answer means for a sink. */
public final class HttpAnswers {
  private static final Duration LONGEST_RETRY_AFTER = Duration.ofHours(1);

  private static final int TOO_LARGE = 413;
  private static final Set<Integer> ABOUT_CREDENTIALS = Set.of(401, 403, 407);
  private static final Set<Integer> ABOUT_THE_ADDRESS = Set.of(404, 405, 410, 414, 421);
  private static final Set<Integer> ABOUT_TIMING = Set.of(408, 425, 429);

  private HttpAnswers() {}

  /** Whether the status blames what was sent, so that sending it again would not help. */
  public static boolean isRejection(int status) {
    return status / 100 == 4
        && !isAboutCredentials(status)
        && !ABOUT_THE_ADDRESS.contains(status)
        && !isOutage(status);
  }

  /**
   * Whether the server may have left the request's body unread. Some keep the connection open all
   * the same, and never answer on it again.
   */
  public static boolean spoilsConnection(int status) {
    return status == TOO_LARGE;
  }

  public static boolean isAboutCredentials(int status) {
    return ABOUT_CREDENTIALS.contains(status);
  }

  public static boolean isOutage(int status) {
    return status / 100 == 5 || ABOUT_TIMING.contains(status);
  }

  /** How long the answer asks the sink to wait, or zero. */
  public static Duration retryAfter(HttpHeaders headers) {
    return headers
        .firstValue("retry-after")
        .map(text -> retryAfter(text, Instant.now()))
        .orElse(Duration.ZERO);
  }

  /** Reads a number of seconds or an HTTP date; anything else asks for nothing. */
  static Duration retryAfter(String header, Instant now) {
    String text = header.strip();
    try {
      Duration asked =
          text.matches("\\d{1,12}")
              ? Duration.ofSeconds(Long.parseLong(text))
              : Duration.between(
                  now, ZonedDateTime.parse(text, DateTimeFormatter.RFC_1123_DATE_TIME).toInstant());
      return asked.compareTo(LONGEST_RETRY_AFTER) > 0 ? LONGEST_RETRY_AFTER : asked;
    } catch (DateTimeParseException e) {
      return Duration.ZERO;
    }
  }

  /** The URL, if it is http or https with a host, and holds no credentials. */
  public static Optional<URI> address(Secret url) {
    try {
      return Optional.of(new URI(url.reveal().strip()))
          .filter(
              uri -> uri.getHost() != null && uri.getUserInfo() == null && uri.getPort() <= 65535)
          .filter(
              uri ->
                  "http".equalsIgnoreCase(uri.getScheme())
                      || "https".equalsIgnoreCase(uri.getScheme()));
    } catch (URISyntaxException e) {
      return Optional.empty();
    }
  }
}
