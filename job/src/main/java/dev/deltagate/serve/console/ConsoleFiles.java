package dev.deltagate.serve.console;

import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.util.Callback;

/** The console's own files, from the jar. They hold no data, so they need no token. */
public final class ConsoleFiles {
  private static final Map<String, String> TYPES =
      Map.of(
          "html", "text/html", "css", "text/css", "js", "text/javascript", "svg", "image/svg+xml");
  private static final Pattern PATH = Pattern.compile("/console/[a-z-]+\\.(html|css|js|svg)");

  private ConsoleFiles() {}

  /** Returns false if there is no such file. */
  public static boolean send(String requested, Response response, Callback callback)
      throws IOException {
    Matcher path = PATH.matcher(requested.equals("/") ? "/console/index.html" : requested);
    try (InputStream file =
        path.matches()
            ? ConsoleFiles.class.getResourceAsStream("/dev/deltagate/serve" + path.group())
            : null) {
      if (file == null) {
        return false;
      }
      response
          .getHeaders()
          .put(HttpHeader.CONTENT_TYPE, TYPES.get(path.group(1)) + "; charset=utf-8");
      response.write(true, ByteBuffer.wrap(file.readAllBytes()), callback);
      return true;
    }
  }
}
