package dev.deltagate.sink.webhook;

import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Reason;
import dev.deltagate.sink.HttpAnswers;
import dev.deltagate.sink.Retries;
import java.io.ByteArrayOutputStream;
import java.net.ConnectException;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.net.http.HttpTimeoutException;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.time.Instant;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/** Sends a request until the endpoint accepts it. */
final class WebhookClient {
  private static final int GONE = 410;
  private static final int SHOWN_ANSWER_BYTES = 200;

  private final WebhookSink sink;
  private final String subject;
  private final Retries retries;
  private final Signer signer;
  private HttpClient client;
  private final HttpRequest.Builder template;

  /** Why an attempt failed, and how long the endpoint asked to be left alone. */
  private record FailedAttempt(String reason, Duration retryAfter, boolean rejected) {
    FailedAttempt(String reason, Duration retryAfter) {
      this(reason, retryAfter, false);
    }
  }

  WebhookClient(WebhookSink sink, String subject, Retries retries) {
    this.sink = sink;
    this.subject = subject;
    this.retries = retries;
    this.signer = Signer.of(sink.secrets());
    this.client = connect(sink);
    this.template =
        HttpRequest.newBuilder(sink.address())
            .timeout(sink.timeout())
            .header("content-type", "application/json")
            .header("user-agent", "deltagate");
    sink.headers().forEach((name, value) -> template.setHeader(name, value.reveal()));
  }

  private static HttpClient connect(WebhookSink sink) {
    return HttpClient.newBuilder()
        .version(HttpClient.Version.HTTP_1_1)
        .connectTimeout(sink.timeout())
        .build();
  }

  /**
   * Returns why the endpoint has rejected the request for good, if it has and {@code mayReject}.
   *
   * @param firstRecord the id of the body's first record, by which a warning names it
   */
  Optional<String> deliver(String id, String firstRecord, byte[] body, boolean mayReject)
      throws InterruptedException {
    FailedAttempt failed = attempt(id, body);
    while (failed != null && !(failed.rejected && mayReject)) {
      retries.pause("record " + firstRecord + ": " + failed.reason, failed.retryAfter);
      failed = attempt(id, body);
    }
    retries.reset();
    return Optional.ofNullable(failed).map(FailedAttempt::reason);
  }

  private @Nullable FailedAttempt attempt(String id, byte[] body) throws InterruptedException {
    long seconds = Instant.now().getEpochSecond();
    HttpRequest.Builder request =
        template
            .copy()
            .setHeader("webhook-id", id)
            .setHeader("webhook-timestamp", Long.toString(seconds))
            .POST(HttpRequest.BodyPublishers.ofByteArray(body));
    String signature = signer.sign(id, seconds, body);
    if (!signature.isEmpty()) {
      request.setHeader("webhook-signature", signature);
    }
    ByteArrayOutputStream start = new ByteArrayOutputStream();
    // The request's own time-out ends at the headers, and would wait forever for a stalled body.
    Future<HttpResponse<Void>> answer =
        client.sendAsync(
            request.build(),
            HttpResponse.BodyHandlers.ofByteArrayConsumer(
                chunk ->
                    chunk.ifPresent(
                        bytes ->
                            start.write(
                                bytes,
                                0,
                                Math.min(bytes.length, SHOWN_ANSWER_BYTES - start.size())))));
    try {
      return judge(
          answer.get(sink.timeout().toMillis(), TimeUnit.MILLISECONDS),
          start.toString(StandardCharsets.UTF_8));
    } catch (TimeoutException e) {
      return noAnswer();
    } catch (ExecutionException e) {
      if (e.getCause() instanceof HttpTimeoutException) {
        return noAnswer();
      }
      return new FailedAttempt(
          e.getCause() instanceof ConnectException
              ? "cannot connect"
              : Reason.of(Objects.requireNonNullElse(e.getCause(), e)),
          Duration.ZERO);
    } finally {
      answer.cancel(true);
    }
  }

  private FailedAttempt noAnswer() {
    return new FailedAttempt(
        "no answer within " + sink.timeout().toMillis() + " ms", Duration.ZERO);
  }

  private @Nullable FailedAttempt judge(HttpResponse<Void> response, String body) {
    String shown = body.replaceAll("[\\s\\p{C}]+", " ").strip();
    int status = response.statusCode();
    if (HttpAnswers.spoilsConnection(status)) {
      client = connect(sink);
    }
    if (status == GONE) {
      throw DeltagateException.failed(
          subject + ": the endpoint answered 410 Gone, which asks that nothing more be sent",
          "correct the url or remove the sink; the batch is sent again on the next run");
    }
    return status / 100 == 2
        ? null
        : new FailedAttempt(
            "the endpoint answered " + status + (shown.isEmpty() ? "" : " \"" + shown + "\""),
            HttpAnswers.retryAfter(response.headers()),
            HttpAnswers.isRejection(status));
  }
}
