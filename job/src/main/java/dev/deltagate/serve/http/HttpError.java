package dev.deltagate.serve.http;

import static java.util.Objects.requireNonNull;

import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.http.HttpStatus;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.util.Callback;

/** A request that is answered with an error. Its texts must suit whoever sent it. */
public final class HttpError extends RuntimeException {
  private static final long serialVersionUID = 1L;

  private final int status;
  private final String hint;

  public HttpError(int status, String message, String hint) {
    super(message, null, false, false);
    this.status = status;
    this.hint = hint;
  }

  public static HttpError badRequest(String message, String hint) {
    return new HttpError(HttpStatus.BAD_REQUEST_400, message, hint);
  }

  public static HttpError notReady(String message, String hint) {
    return new HttpError(HttpStatus.SERVICE_UNAVAILABLE_503, message, hint);
  }

  public static HttpError restarting() {
    return notReady(
        "the pipeline is starting or restarting", "try again; the console says what it is doing");
  }

  static HttpError unauthorized(String message, String hint) {
    return new HttpError(HttpStatus.UNAUTHORIZED_401, message, hint);
  }

  static HttpError gone(String message, String hint) {
    return new HttpError(HttpStatus.GONE_410, message, hint);
  }

  public void send(Response response, Callback callback) {
    if (status == HttpStatus.UNAUTHORIZED_401) {
      response.getHeaders().put(HttpHeader.WWW_AUTHENTICATE, "Bearer");
    } else if (status == HttpStatus.SERVICE_UNAVAILABLE_503
        || status == HttpStatus.TOO_MANY_REQUESTS_429) {
      response.getHeaders().put(HttpHeader.RETRY_AFTER, "1");
    }
    response.setStatus(status);
    JsonResponse.send(response, callback, new Body(requireNonNull(getMessage()), hint));
  }

  /** The JSON of an error. */
  public record Body(String error, String hint) {}
}
