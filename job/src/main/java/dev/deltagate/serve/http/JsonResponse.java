package dev.deltagate.serve.http;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.util.Callback;

/** Answers with one small JSON value. */
public final class JsonResponse {
  public static final String TYPE = "application/json";

  private static final ObjectMapper JSON = new ObjectMapper();

  private JsonResponse() {}

  public static byte[] encode(Record value) {
    try {
      return JSON.writeValueAsBytes(value);
    } catch (JsonProcessingException e) {
      throw new UncheckedIOException(e);
    }
  }

  public static void send(Response response, Callback callback, Record value) {
    response.getHeaders().put(HttpHeader.CONTENT_TYPE, TYPE);
    response.write(true, ByteBuffer.wrap(encode(value)), callback);
  }
}
