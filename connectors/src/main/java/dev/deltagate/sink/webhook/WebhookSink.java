package dev.deltagate.sink.webhook;

import dev.deltagate.model.value.Digest;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Problem;
import dev.deltagate.settings.Secret;
import dev.deltagate.settings.Secrets;
import dev.deltagate.settings.Settings;
import dev.deltagate.sink.DeadLetters;
import dev.deltagate.sink.HttpAnswers;
import dev.deltagate.sink.RejectingSink;
import dev.deltagate.sink.Retries;
import dev.deltagate.sink.Sender;
import dev.deltagate.sink.SinkQuery;
import dev.deltagate.sink.SinkSpec;
import java.net.URI;
import java.net.http.HttpRequest;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Posts batches to a URL.
 *
 * @param secrets signing keys, separated by spaces while one replaces another
 */
public record WebhookSink(
    Secret url,
    @Nullable Secret secrets,
    Map<String, Secret> headers,
    Duration timeout,
    int maxRecords,
    int maxBytes)
    implements RejectingSink {

  public static SinkSpec from(Settings settings) {
    settings.allow(
        "url",
        "url-file",
        "secret",
        "secret-file",
        "headers",
        "timeout",
        "max-records",
        "max-bytes");
    Secret url = settings.secret("url").orElseThrow(() -> settings.missing("url"));
    if (HttpAnswers.address(url).isEmpty()) {
      throw settings.error(
          "url",
          "is not an http or https URL with a host",
          "give one, and put credentials under headers");
    }
    Secret secrets = settings.secret("secret").orElse(null);
    try {
      Signer.of(secrets);
    } catch (IllegalArgumentException e) {
      throw settings.error(
          "secret", "is not base64", "make one with: echo whsec_$(openssl rand -base64 32)");
    }
    Duration timeout = settings.duration("timeout").orElse(Duration.ofSeconds(30));
    if (timeout.isZero()) {
      throw settings.error(
          "timeout", "is zero", "give the longest that the endpoint may take, such as 30s");
    }
    return new WebhookSink(
        url,
        secrets,
        headers(settings.section("headers")),
        timeout,
        settings.integer("max-records", 1, 1_000_000).orElse(1000),
        settings.integer("max-bytes", 1, 1 << 29).orElse(512 * 1024));
  }

  private static Map<String, Secret> headers(Settings section) {
    Map<String, Secret> headers = Secrets.of(section);
    headers.forEach(
        (name, value) -> {
          try {
            HttpRequest.newBuilder().header(name, value.reveal());
          } catch (IllegalArgumentException e) {
            throw section.error(
                name,
                "is not a header that can be set",
                "use a plain name, and a value on one line");
          }
        });
    return headers;
  }

  URI address() {
    return HttpAnswers.address(url)
        .orElseThrow(
            () ->
                DeltagateException.invalid(
                    "a webhook's url has become invalid", "give an http or https URL"));
  }

  /** A path can be a secret too, so only its digest is shown. The query may change freely. */
  @Override
  public String identity() {
    URI uri = address();
    return "webhook "
        + uri.getScheme()
        + "://"
        + uri.getAuthority()
        + " (path "
        + Digest.hex(uri.getRawPath()).substring(0, 8)
        + ")";
  }

  /** Checks nothing. Any request could have effects, and an endpoint that is down is waited for. */
  @Override
  public List<Problem> check(SinkQuery sinkQuery) {
    return List.of();
  }

  @Override
  public boolean storesPosition() {
    return false;
  }

  @Override
  public Sender open(SinkQuery sinkQuery, String state, Retries retries, DeadLetters deadLetters) {
    return new WebhookWriter(this, sinkQuery, retries, deadLetters);
  }
}
