package dev.deltagate.endtoend.serve;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.deltagate.api.Run;
import dev.deltagate.cli.Main;
import dev.deltagate.client.postgres.Sql;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.source.postgres.server.Wal;
import dev.deltagate.testing.Oracle;
import dev.deltagate.testing.Project;
import dev.deltagate.testing.TestDatabase;
import dev.deltagate.testing.Transcript;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.net.Socket;
import java.net.http.HttpHeaders;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.sql.Connection;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.commons.io.IOUtils;
import org.apache.commons.io.output.BrokenOutputStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;

/** Rows and streams against PostgreSQL's answers, on one run. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class ServeTest {
  private static final Map<String, String> QUERIES =
      Map.of(
          "tickets",
          Tickets.ALL,
          "repeated",
          "SELECT tenant, status FROM tickets",
          "totals",
          "SELECT tenant, status, count(*) AS n, sum(cost) AS cost FROM tickets GROUP BY 1, 2",
          "spared",
          "SELECT id, tenant, status FROM tickets WHERE cost > 0",
          "writes",
          "SELECT id, tenant, status FROM tickets",
          "wide",
          "SELECT * FROM wide",
          "ratios",
          "SELECT id, 10 / divisor AS ratio FROM ratios",
          "a/b 100%+",
          "SELECT count(*) AS n FROM tenants",
          "prices",
          "SELECT * FROM prices",
          "hidden",
          "SELECT id FROM tenants");

  private TestDatabase database;
  private Project project;
  private Run run;
  private Api api;

  @BeforeAll
  void start(@TempDir Path folder) {
    database = Tickets.create();
    database.execute(
        """
        CREATE TABLE wide (id int PRIMARY KEY, part int, body text, tags int[]);
        INSERT INTO wide SELECT i - 500, i % 5, repeat(md5(i::text), 100), '{1}' FROM generate_series(1, 3000) i;
        CREATE TABLE prices (price numeric PRIMARY KEY, n int); INSERT INTO prices VALUES (90.0);
        CREATE TABLE ratios (id int PRIMARY KEY, divisor int);
        INSERT INTO ratios VALUES (1, 1), (2, 2)""");
    project = new Project(folder, database);
    QUERIES.forEach((name, sql) -> project.query(name.replace("/", "~1"), sql));
    project
        .set("queries/spared", "skip-initial", "true")
        .set("queries/writes", "mode", "events")
        .set("serve", "port", "0")
        .set("serve", "max-clients", "40");
    project.list(
        "serve",
        "queries",
        QUERIES.keySet().stream().filter(name -> !name.equals("hidden")).toList());
    run = project.start();
    api = new Api(run.address().orElseThrow());
  }

  /** A request that waits while the run stops may be cut off, but is never told of a fault. */
  @AfterAll
  void stop() throws IOException {
    try (TestDatabase dropped = database;
        Socket waiting = api.raw("/v1/queries/totals/rows?at-least=FF/0&wait=60", "localhost")) {
      var unused = api.latest(dropped, "totals", "");
      run.close();
      assertThat(new String(waiting.getInputStream().readAllBytes(), UTF_8))
          .matches("(?s)|HTTP/1.1 503.*");
    }
  }

  @Test
  void rowsAndTheStreamAfterThemFitTogetherUnderWrites() throws Exception {
    Map<String, String> filters =
        Map.of(
            "",
            "true",
            "where.tenant=2",
            "tenant = 2",
            "where.status=open&where.tenant=1",
            "tenant = 1 AND status = 'open'");
    Map<Subscriber, String> subscribers = new LinkedHashMap<>();
    Random random = new Random(5);
    Oracle oracle =
        new Oracle(database, Map.of("second", Tickets.where(Tickets.ALL, "tenant = 2")));
    var unused = api.latest(database, "tickets", "");
    try (Subscriber exact = new Subscriber(api, "tickets", "where.tenant=2", null)) {
      exact.awaitAnswer(database, Tickets.where(Tickets.ALL, "tenant = 2"));
      for (String query : List.of("tickets", "repeated", "totals", "spared", "writes")) {
        for (Map.Entry<String, String> filter : filters.entrySet()) {
          for (int i = 0; i < 6; i++) {
            oracle.commit(Tickets.write(random));
          }
          String sql = Tickets.where(QUERIES.get(query), filter.getValue());
          JsonNode rows = api.latest(database, query, filter.getKey());
          assertThat(Transcript.sorted(Api.rows(rows)))
              .as(sql)
              .isEqualTo(Transcript.answer(database, sql));
          oracle.commit(Tickets.write(random));
          subscribers.put(
              new Subscriber(api, query, filter.getKey(), random.nextInt(3) == 0 ? null : rows),
              sql);
        }
      }
      oracle.commit(
          "UPDATE tickets SET id = id + 100, status = 'open' WHERE id % 2 = 0; UPDATE tenants SET name = 'last'");
      subscribers.forEach((subscriber, sql) -> subscriber.awaitAnswer(database, sql));
      exact.awaitAnswer(database, Tickets.where(Tickets.ALL, "tenant = 2"));
      oracle.assertExact("second", exact.transcript());
    } finally {
      IOUtils.close(subscribers.keySet().toArray(Subscriber[]::new));
    }
  }

  @Test
  void aStreamHasTheRecordsThatASinkHas() throws Exception {
    try (Subscriber stream =
        new Subscriber(api, "totals", "", api.latest(database, "totals", ""))) {
      database.execute("UPDATE tickets SET cost = cost + 0.25");
      stream.awaitAnswer(database, QUERIES.get("totals"));
      Project.awaitThat(() -> project.records("totals").containsAll(stream.records()));
    }
  }

  @Test
  void pagesAreInKeyOrderAndOfOnePosition() {
    for (String query : List.of("wide", "repeated")) {
      String filter = query.equals("wide") ? "where.part=3&limit=250" : "limit=4";
      List<String> before =
          database
              .rows(
                  query.equals("wide")
                      ? "SELECT * FROM wide WHERE part = 3 ORDER BY id"
                      : "SELECT tenant, status FROM tickets ORDER BY 1, 2")
              .stream()
              .map(Transcript::parse)
              .map(Transcript::canonical)
              .toList();
      JsonNode first = api.latest(database, query, filter);
      List<String> rows = new ArrayList<>(Api.rows(first));
      database.execute(
          "DELETE FROM wide WHERE id = (SELECT max(id) FROM wide WHERE part = 3); DELETE FROM tickets WHERE id = (SELECT max(id) FROM tickets)");
      assertThat(api.latest(database, query, filter).get("position"))
          .isNotEqualTo(first.get("position"));
      for (JsonNode page = first; !page.get("next").isNull(); ) {
        page =
            api.json(
                "/v1/queries/" + query + "/rows?" + filter + "&page=" + page.get("next").asText());
        assertThat(page.get("position")).isEqualTo(first.get("position"));
        rows.addAll(Api.rows(page));
      }
      assertThat(rows).isEqualTo(before);
    }
  }

  @Test
  void atLeastAnswersAfterAWriteThatChangedNothingOrIsNotFlushed() throws Exception {
    database.execute("INSERT INTO unread VALUES (1)");
    try (Connection other = database.connect()) {
      other.setAutoCommit(false);
      Sql.execute(other, "INSERT INTO unread VALUES (2)");
      String lsn = database.value("SELECT pg_current_wal_insert_lsn()");
      HttpResponse<String> answer = api.get("/v1/queries/totals/rows?at-least=" + lsn);
      assertThat(answer.statusCode()).as(answer.body()).isEqualTo(200);
      assertThat(
              Wal.reaches(
                  Lsn.parse(Transcript.parse(answer.body()).at("/cursors/db").asText()),
                  Lsn.parse(lsn)))
          .isTrue();
    }
    assertThat(api.error("/v1/queries/totals/rows?at-least=FF/0&wait=0", 503))
        .contains("has not reached db=FF/0");
  }

  @Test
  void aQueryInErrorHasNoRowsAndItsStreamsAreTold() throws Exception {
    try (Subscriber stream =
        new Subscriber(api, "ratios", "where.id=1", api.latest(database, "ratios", "where.id=1"))) {
      database.execute("UPDATE ratios SET divisor = 0 WHERE id = 2");
      Project.awaitThat(() -> !stream.records().isEmpty());
      assertThat(stream.records().get(0).get("message").asText()).isEqualTo("division by zero");
      assertThat(api.error("/v1/queries/ratios/rows", 503)).contains("division by zero");
      assertThat(api.json("/console/overview").get("problems").toString())
          .contains("division by zero", "correct that row");
      database.execute("UPDATE ratios SET divisor = 5 WHERE id = 2");
      Project.awaitThat(() -> stream.transcript().causes().equals(List.of("resync")));
      assertThat(Api.rows(api.latest(database, "ratios", "")))
          .isEqualTo(Transcript.answer(database, QUERIES.get("ratios")));
    }
  }

  @Test
  void aClientThatDoesNotReadHoldsNobodyUp() throws Exception {
    JsonNode rows = api.latest(database, "wide", "where.part=0");
    try (Socket stalled = api.raw("/v1/queries/wide/changes", "localhost");
        Subscriber reading = new Subscriber(api, "wide", "where.part=0", rows)) {
      assertThat(stalled.getInputStream().read()).isEqualTo('H');
      database.execute("UPDATE wide SET body = reverse(body)");
      reading.awaitAnswer(database, "SELECT * FROM wide WHERE part = 0");
    }
  }

  @Test
  void badRequestsAreExplained() throws Exception {
    String rows = "/v1/queries/wide/rows?";
    String position = api.json(rows + "limit=1").get("position").asText();
    assertThat(api.error(rows + "where.prat=1", 400)).contains("no column \"prat\"", "id, part");
    assertThat(api.error(rows + "where.part=x", 400)).contains("invalid input syntax");
    assertThat(api.error(rows + "where.tags=1", 400)).contains("cannot be filtered");
    assertThat(api.error(rows + "part=1", 400)).contains("where.COLUMN");
    assertThat(api.error(rows + "where.part=1&where.part=2", 400)).contains("twice");
    assertThat(api.error(rows + "where.body=%ff", 400)).contains("UTF-8");
    assertThat(api.error(rows + "at-least=12", 400)).contains("0/16B3748");
    assertThat(api.error(rows + "limit=0", 400)).contains("whole number");
    assertThat(api.error(rows + "page=x", 410)).contains("first page");
    assertThat(
            api.error(
                rows
                    + IntStream.range(0, 9)
                        .mapToObj(i -> "where.c" + i + "=1")
                        .collect(Collectors.joining("&")),
                400))
        .contains("more than 8");
    assertThat(api.error(rows + "where.body=" + "x".repeat(17_000), 414)).contains("16 KB");
    assertThat(api.error("/v1/queries/tikets/rows", 404)).contains("tickets");
    assertThat(api.error("/v1/queries/hidden/rows", 404)).contains("no served query");
    assertThat(api.error("/v1/rows", 404)).contains("/v1/queries/NAME/rows");
    assertThat(api.error("/v1/queries/wide/changes?after=0/16B3748", 400))
        .contains("not a position");
    assertThat(api.error("/v1/queries/totals/changes?after=" + position, 410)).contains("history");
    assertThat(api.error("/v1/queries/wide/changes?after=9999" + position, 410))
        .contains("history");
    assertThat(api.send("POST", rows, HttpResponse.BodyHandlers.ofString()).statusCode())
        .isEqualTo(405);
    assertThat(Api.rows(api.json("/v1/queries/a%2Fb%20100%25+/rows"))).containsExactly("{n=3}");
  }

  @Test
  void withoutATokenOnlyLoopbackNamesAndNoOtherOriginAreServed() throws Exception {
    for (String host :
        List.of("localhost:80", "[::1]", "app.localhost", "127.0.0.1.example.com", "example.com")) {
      try (Socket socket = api.raw("/v1/queries/totals/rows", host)) {
        assertThat(new String(socket.getInputStream().readAllBytes(), UTF_8))
            .as(host)
            .startsWith(host.contains("example") ? "HTTP/1.1 403" : "HTTP/1.1 200");
      }
    }
    assertThat(
            api.with("Origin", "http://example.com")
                .get("/v1/queries/totals/rows")
                .headers()
                .firstValue("Access-Control-Allow-Origin"))
        .isEmpty();
  }

  @Test
  void theRowsCommandPrintsWhatTheRouteHas() {
    database.execute("UPDATE tickets SET cost = 12345678901234567890.10 WHERE tenant = 3");
    Project.Outcome printed =
        project
            .command(
                "rows",
                "tickets",
                "--where",
                "tenant=3",
                "--at-least",
                database.value("SELECT pg_current_wal_insert_lsn()"))
            .succeeded();
    assertThat(
            Transcript.sorted(
                printed.out().lines().map(Transcript::parse).map(Transcript::canonical).toList()))
        .isNotEmpty()
        .isEqualTo(Transcript.answer(database, Tickets.where(Tickets.ALL, "tenant = 3")));
    assertThat(printed.err()).matches("position \\d+\\R");
    project.command("rows", "tikets").failed(2, "tickets");
    project.command("rows", "tickets", "--where", "id=1", "--where", "id=2").failed(2, "twice");
    project.command("rows", "tickets", "--where", "id").failed(2, "COLUMN=VALUE");
    project.command("tail", "tickets", "--after", "1000000000000").failed(3, "read the rows again");
  }

  @Test
  void theCommandsFailIfTheirOutputIsLost() {
    for (String command : List.of("rows", "tail")) {
      StringWriter said = new StringWriter();
      PrintWriter full = new PrintWriter(BrokenOutputStream.INSTANCE, true, UTF_8);
      assertThat(
              Main.execute(
                  full, new PrintWriter(said, true), command, project.file().toString(), "tickets"))
          .isOne();
      assertThat(said.toString()).contains("cannot write to standard output");
    }
  }

  @Test
  void aShapeSpellsANumericKeyInOneWay() throws Exception {
    var unused = api.latest(database, "prices", "");
    HttpResponse<String> page = api.get("/v1/shape?table=prices&offset=-1");
    assertThat(Transcript.parse(page.body()).findValuesAsText("price")).containsExactly("90");
    database.execute("UPDATE prices SET price = 90.00");
    database.execute("UPDATE prices SET n = 1");

    JsonNode messages;
    do {
      HttpHeaders headers = page.headers();
      page =
          api.get(
              "/v1/shape?table=prices&live=true&offset=%s&handle=%s"
                  .formatted(
                      headers.firstValue("electric-offset").orElseThrow(),
                      headers.firstValue("electric-handle").orElseThrow()));
      messages = Transcript.parse(page.body());
    } while (messages.findValue("operation") == null);

    assertThat(messages.findValuesAsText("operation")).containsExactly("update");
    assertThat(messages.findValuesAsText("price")).containsExactly("90");
  }

  @Test
  void aPortThatIsTakenIsRefusedBeforeASlotIsMade(@TempDir Path folder) {
    try (TestDatabase other = Tickets.create()) {
      Project second = new Project(folder, other).query("q", Tickets.ALL);
      second
          .command("run", "--serve", String.valueOf(api.address().getPort()))
          .failed(2, "cannot serve on 127.0.0.1", "--serve PORT");
      assertThat(
              other.column(
                  "SELECT slot_name FROM pg_replication_slots WHERE database = current_database()"))
          .isEmpty();
      second.command("rows", "q").failed(1, "not running", "--serve");
    }
  }
}
