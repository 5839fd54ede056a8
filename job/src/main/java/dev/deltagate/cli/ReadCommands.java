package dev.deltagate.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.deltagate.api.Administration;
import dev.deltagate.api.Pipeline;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Problem;
import dev.deltagate.problem.Reason;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.PrintWriter;
import java.io.Reader;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.io.FileUtils;
import org.apache.commons.io.output.DeferredFileOutputStream;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** The commands that read a result from a run that serves it. */
final class ReadCommands {
  private ReadCommands() {}

  /** What both commands take. */
  abstract static class Reading implements Callable<Integer> {
    @Spec private CommandSpec command;

    @Parameters(index = "0", paramLabel = "FILE", description = "The pipeline file.")
    private Path file;

    @Parameters(index = "1", paramLabel = "QUERY", description = "The query's name.")
    private String query;

    @Option(
        names = "--where",
        paramLabel = "COLUMN=VALUE",
        description = "Only the rows with this value.")
    private List<String> where = new ArrayList<>();

    @Option(
        names = "--url",
        paramLabel = "URL",
        description = "The server, if it is not the run on this machine.")
    private @Nullable URI url;

    private @Nullable Administration pipeline;
    private final HttpClient http =
        HttpClient.newBuilder()
            .version(HttpClient.Version.HTTP_1_1)
            .connectTimeout(Duration.ofSeconds(10))
            .build();

    PrintWriter out() {
      return command.commandLine().getOut();
    }

    void requireWritten() {
      if (out().checkError()) {
        throw DeltagateException.failed(
            "cannot write to standard output", "what it has is incomplete; run the command again");
      }
    }

    PrintWriter err() {
      return command.commandLine().getErr();
    }

    /** The lines of a route's answer. An error that may pass is of the kind FAILED. */
    BufferedReader open(String route, Stream<Map.Entry<String, String>> own)
        throws InterruptedException {
      // The file is read once, since it may be in the middle of an edit when the stream reconnects.
      pipeline = pipeline == null ? Pipeline.load(file).administration() : pipeline;
      Administration.Server server = pipeline.server(query, url);
      String parameters =
          Stream.concat(own, where.stream().map(Reading::filter))
              .map(parameter -> encode(parameter.getKey()) + "=" + encode(parameter.getValue()))
              .collect(Collectors.joining("&"));
      HttpRequest.Builder request =
          HttpRequest.newBuilder(
              URI.create(
                  StringUtils.stripEnd(server.address().toString(), "/")
                      + "/v1/queries/"
                      + encode(query)
                      + "/"
                      + route
                      + "?"
                      + parameters));
      Optional.ofNullable(server.token())
          .ifPresent(token -> request.header("Authorization", "Bearer " + token));
      try {
        HttpResponse<InputStream> response =
            http.send(request.build(), HttpResponse.BodyHandlers.ofInputStream());
        if (response.statusCode() != 200) {
          throw refusal(response);
        }
        return new BufferedReader(new InputStreamReader(response.body(), UTF_8));
      } catch (IOException e) {
        throw DeltagateException.failed(
            "no answer from " + server.address() + ": " + Reason.of(e),
            "check that the pipeline is running and serves there");
      }
    }

    private static Map.Entry<String, String> filter(String condition) {
      String[] sides = condition.split("=", 2);
      if (sides.length < 2) {
        throw DeltagateException.invalid(
            "--where " + condition + " has no value", "write --where COLUMN=VALUE");
      }
      return Map.entry("where." + sides[0], sides[1]);
    }

    private static DeltagateException refusal(HttpResponse<InputStream> response)
        throws IOException {
      JsonNode body = new ObjectMapper().readTree(response.body());
      int status = response.statusCode();
      return new DeltagateException(
          status == 410
              ? DeltagateException.Kind.REFUSED
              : status == 429 || status >= 500
                  ? DeltagateException.Kind.FAILED
                  : DeltagateException.Kind.INVALID,
          List.of(Problem.of(body.path("error").asText(), body.path("hint").asText())));
    }

    private static String encode(String text) {
      return URLEncoder.encode(text, UTF_8).replace("+", "%20");
    }
  }

  @Command(
      name = "rows",
      description =
          "Prints a served query's rows, one JSON object a line. Their position goes to standard error.")
  static final class Rows extends Reading {
    @Option(
        names = "--at-least",
        paramLabel = "[SOURCE=]LSN",
        description = "Wait until the rows include every commit up to there.")
    private List<String> atLeast = new ArrayList<>();

    /** The server puts each row on a line of its own, between the first line and the last. */
    @Override
    public Integer call() throws InterruptedException {
      try (BufferedReader lines =
          open("rows", atLeast.stream().map(lsn -> Map.entry("at-least", lsn)))) {
        var unusedOpening = lines.readLine();
        for (String line = lines.readLine(); line != null; line = lines.readLine()) {
          if (line.startsWith("]")) {
            err()
                .println(
                    "position "
                        + new ObjectMapper()
                            .readTree("{\"rows\":[" + line)
                            .path("position")
                            .asText());
          } else {
            out().println(StringUtils.stripEnd(line, ","));
            requireWritten();
          }
        }
        return 0;
      } catch (IOException e) {
        throw DeltagateException.failed(
            "the rows were cut off: " + Reason.of(e), "run the command again");
      }
    }
  }

  @Command(
      name = "tail",
      description =
          "Prints a served query's records as they come, from a snapshot or a position. It reconnects by itself.")
  static final class Tail extends Reading {
    private static final int BATCH_BYTES_IN_MEMORY = 4 << 20;

    @Option(
        names = "--after",
        paramLabel = "POSITION",
        description = "Start after this position, with no snapshot.")
    private @Nullable String after;

    @Override
    public Integer call() throws InterruptedException, IOException {
      BufferedReader stream = connect();
      while (true) {
        try (BufferedReader lines = stream) {
          while (printBatch(lines)) {
            requireWritten();
          }
        }
        err()
            .println(
                "warning: the stream has ended; reconnecting"
                    + (after == null ? "" : " after " + after));
        stream = reconnect();
      }
    }

    private BufferedReader connect() throws InterruptedException {
      return open(
          "changes", Stream.ofNullable(after).map(position -> Map.entry("after", position)));
    }

    private BufferedReader reconnect() throws InterruptedException {
      while (true) {
        TimeUnit.MILLISECONDS.sleep(500);
        try {
          return connect();
        } catch (DeltagateException e) {
          if (e.kind() != DeltagateException.Kind.FAILED) {
            throw e;
          }
        }
      }
    }

    /** Holds a batch back until it is whole, so that none is printed twice. False at the end. */
    private boolean printBatch(BufferedReader lines) throws IOException {
      DeferredFileOutputStream batch =
          DeferredFileOutputStream.builder()
              .setThreshold(BATCH_BYTES_IN_MEMORY)
              .setPrefix("deltagate-tail")
              .get();
      try {
        String position = null;
        try (batch) {
          for (String line = next(lines);
              line == null || !line.isEmpty() || position == null;
              line = next(lines)) {
            if (line == null) {
              return false;
            } else if (line.startsWith("id: ")) {
              position = line.substring("id: ".length());
            } else if (line.startsWith("data: ")) {
              batch.write((line.substring("data: ".length()) + "\n").getBytes(UTF_8));
            }
          }
        }
        try (Reader records = new InputStreamReader(batch.toInputStream(), UTF_8)) {
          records.transferTo(out());
        }
        after = position;
        return true;
      } finally {
        FileUtils.deleteQuietly(batch.getFile());
      }
    }

    /** A connection that breaks is an end like any other. */
    private static @Nullable String next(BufferedReader lines) {
      try {
        return lines.readLine();
      } catch (IOException e) {
        return null;
      }
    }
  }
}
