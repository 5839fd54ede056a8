package dev.deltagate.endtoend.serve;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.deltagate.testing.Project;
import dev.deltagate.testing.TestDatabase;
import dev.deltagate.testing.Transcript;
import java.io.BufferedReader;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.net.http.HttpResponse;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;

/** Follows a stream as a careful client does: whole batches only, resuming after the last. */
public final class Subscriber implements Closeable {
  private final Api api;
  private final String path;
  private final List<String> initial;
  private final List<JsonNode> records = new ArrayList<>();
  private final Thread thread = new Thread(this::follow);
  private volatile String position;
  private volatile InputStream body;
  private volatile int refusal;
  private final AtomicInteger connections = new AtomicInteger();
  private volatile boolean closed;

  /** Starts from an answer of the rows route, or with null from a snapshot. */
  public Subscriber(Api api, String query, String parameters, JsonNode rows) {
    this.api = api;
    this.path = "/v1/queries/" + query + "/changes?" + parameters;
    this.initial = rows == null ? List.of() : Api.rows(rows);
    this.position = rows == null ? "" : rows.get("position").asText();
    thread.setDaemon(true);
    thread.start();
  }

  private void follow() {
    while (!closed && refusal == 0) {
      try {
        HttpResponse<InputStream> response =
            api.with("Last-Event-ID", position)
                .send("GET", path, HttpResponse.BodyHandlers.ofInputStream());
        try (InputStream stream = response.body()) {
          body = stream;
          if (response.statusCode() == 200 && !closed) {
            connections.incrementAndGet();
            read(new BufferedReader(new InputStreamReader(stream, UTF_8)));
          } else if (response.statusCode() != 503) {
            refusal = response.statusCode();
          } else {
            LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(50));
          }
        }
      } catch (IOException e) {
        LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(50));
      } catch (InterruptedException e) {
        return;
      }
    }
  }

  private void read(BufferedReader lines) throws IOException {
    List<JsonNode> batch = new ArrayList<>();
    String id = null;
    for (String line = lines.readLine(); line != null; line = lines.readLine()) {
      if (line.startsWith("id: ")) {
        id = line.substring(4);
      } else if (line.startsWith("data: ") && line.endsWith("}")) {
        batch.add(Transcript.parse(line.substring(6)));
      } else if (line.isEmpty() && id != null) {
        add(batch, id);
        batch.clear();
        id = null;
      }
    }
  }

  private synchronized void add(List<JsonNode> batch, String id) {
    records.addAll(batch);
    position = id;
  }

  synchronized List<JsonNode> records() {
    return List.copyOf(records);
  }

  public Transcript transcript() {
    return new Transcript(records());
  }

  /** It insists that each batch fits the rows before it. */
  public List<String> rows() {
    List<String> rows = new ArrayList<>(initial);
    transcript().batches().forEach(batch -> batch.applyTo(rows));
    return Transcript.sorted(rows);
  }

  public void awaitAnswer(TestDatabase database, String sql) {
    List<String> answer = Transcript.answer(database, sql);
    Project.awaitThat(() -> refusal != 0 || (!position.isEmpty() && rows().equals(answer)));
    assertThat(refusal).as(path).isZero();
  }

  String position() {
    return position;
  }

  public boolean isRefused() {
    return refusal != 0;
  }

  int connections() {
    return connections.get();
  }

  /** The status that made it give up, once one has. */
  public int awaitRefusal() {
    Project.awaitThat(() -> refusal != 0);
    return refusal;
  }

  @Override
  public void close() throws IOException {
    closed = true;
    thread.interrupt();
    if (body != null) {
      body.close();
    }
  }
}
