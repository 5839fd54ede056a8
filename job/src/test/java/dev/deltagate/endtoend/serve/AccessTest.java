package dev.deltagate.endtoend.serve;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.auth0.jwt.JWT;
import com.auth0.jwt.algorithms.Algorithm;
import dev.deltagate.api.Pipeline;
import dev.deltagate.api.Run;
import dev.deltagate.testing.Project;
import dev.deltagate.testing.TestDatabase;
import dev.deltagate.testing.Transcript;
import java.io.InputStream;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.io.IOUtils;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Tokens, origins and limits. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class AccessTest {
  private static final String TOKEN = "the-one-token";
  private static final String SECRET = "0123456789abcdef0123456789abcdef";
  private static final String RATIOS = "SELECT id, tenant, 100 / cost AS ratio FROM tickets";

  private TestDatabase database;
  private Project project;
  private Run run;
  private Api anonymous;
  private Api owner;

  @BeforeAll
  void start(@TempDir Path folder) {
    database = Tickets.create();
    database.execute(
"""
CREATE EXTENSION citext; CREATE TABLE names (id int PRIMARY KEY, name citext);
INSERT INTO names VALUES (1, 'émile'), (2, 'Émile'), (3, 'éMILE'), (4, '1.1'), (5, '1.10'), (6, '?')""");
    project =
        new Project(folder, database)
            .query("tickets", Tickets.ALL)
            .query("held", RATIOS)
            .query("skipping", RATIOS)
            .set("queries/skipping", "on-error", "skip")
            .query("secret", "SELECT * FROM tenants")
            .query("names", "SELECT * FROM names")
            .set("serve", "port", "0")
            .set("serve", "token", TOKEN)
            .set("serve", "jwt-secret", SECRET)
            .set("serve", "max-clients", "120")
            .set("serve", "origins", "https://app.example.com");
    run = project.start();
    anonymous = new Api(run.address().orElseThrow());
    owner = anonymous.bearer(TOKEN);
    var unused = owner.latest(database, "tickets", "");
  }

  @AfterAll
  void stop() {
    run.close();
    database.close();
  }

  private static String sign(String queries, long seconds, Algorithm algorithm) {
    return JWT.create()
        .withPayload("{\"queries\":" + queries + "}")
        .withExpiresAt(Instant.now().plusSeconds(seconds))
        .sign(algorithm);
  }

  private Api tenant(String queries) {
    return anonymous.bearer(sign(queries, 600, Algorithm.HMAC256(SECRET)));
  }

  @Test
  void noRouteWithDataAnswersWithoutAValidToken() throws Exception {
    String all = "{\"tickets\":{}}";
    List<Api> strangers =
        List.of(
            anonymous,
            anonymous.bearer(TOKEN + "x"),
            anonymous.bearer(SECRET),
            anonymous.bearer(sign(all, 600, Algorithm.none())),
            anonymous.bearer(sign(all, 600, Algorithm.HMAC256(TOKEN))),
            anonymous.bearer(sign(all, -5, Algorithm.HMAC256(SECRET))),
            anonymous.bearer(
                JWT.create()
                    .withPayload("{\"queries\":" + all + "}")
                    .sign(Algorithm.HMAC256(SECRET))),
            tenant("[\"tickets\"]"),
            tenant("{\"tickets\":{\"tenant\":null}}"),
            tenant("{\"tickets\":{\"tenant\":[1]}}"));
    for (Api stranger : strangers) {
      for (String path :
          List.of(
              "/v1/queries/tickets/rows",
              "/v1/queries/tickets/changes",
              "/v1/queries/none/rows",
              "/v1/shape?table=tickets&offset=-1",
              "/v1/queries",
              "/console/overview",
              "/console/queries/tickets/page")) {
        assertThat(stranger.error(path, 401)).doesNotContain(TOKEN, SECRET, "held");
      }
    }
    assertThat(anonymous.get("/healthz").statusCode()).isEqualTo(200);
    assertThat(anonymous.json("/v1/queries/secret/rows?access_token=" + TOKEN).get("rows"))
        .hasSize(3);
    assertThat(owner.json("/console/overview").toString()).doesNotContain(TOKEN, SECRET);
    assertThat(project.command("rows", "secret").succeeded().out().lines()).hasSize(3);
  }

  @Test
  void aSignedTokenGetsItsTenantsRowsAndNoOthers() throws Exception {
    Api second = tenant("{\"tickets\":{\"tenant\":2},\"secret\":{\"tenant\":2}}");
    String own = Tickets.where(Tickets.ALL, "tenant = 2");
    assertThat(Transcript.sorted(Api.rows(second.latest(database, "tickets", "where.tenant=02"))))
        .isEqualTo(Transcript.answer(database, own));
    assertThat(second.json("/v1/shape?table=tickets&offset=-1").findValuesAsText("tenant"))
        .containsOnly("2");
    assertThat(
            Transcript.sorted(Api.rows(second.json("/v1/queries/tickets/rows?where.status=open"))))
        .isEqualTo(Transcript.answer(database, own + " AND status = 'open'"));
    assertThat(second.json("/v1/queries").toString()).doesNotContain("held");
    assertThat(second.error("/v1/queries/tickets/rows?where.tenant=1", 403)).contains("fixes");
    assertThat(second.error("/v1/shape?table=tickets&offset=-1&where=tenant%3D1", 403))
        .contains("fixes");
    assertThat(second.error("/v1/shape?table=tickets&offset=-1&where=tenant%3D2%20OR%20true", 400))
        .contains("AND");
    assertThat(second.error("/v1/queries/held/rows", 404).replace("held", "hold"))
        .isEqualTo(second.error("/v1/queries/hold/rows", 404));
    assertThat(second.error("/v1/queries/secret/rows", 400)).contains("no column \"tenant\"");
    assertThat(
            second.error(
                "/v1/queries/tickets/rows?page="
                    + owner.json("/v1/queries/tickets/rows?limit=1").get("next").asText(),
                410))
        .contains("filter");
    for (String path :
        List.of(
            "/console/overview",
            "/console/queries/tickets/page",
            "/console/queries/tickets/plan")) {
      assertThat(second.error(path, 403)).contains("console");
    }
    try (Subscriber stream = new Subscriber(second, "tickets", "", null)) {
      stream.awaitAnswer(database, own);
      database.execute("UPDATE tickets SET tenant = 1 + tenant % 3");
      stream.awaitAnswer(database, own);
      assertThat(stream.records().toString()).doesNotContain("\"one\"", "\"three\"");
    }
  }

  /** The claims are signed as they are written, since the library would respell them. */
  private Api named(String json) {
    Base64.Encoder base64 = Base64.getUrlEncoder().withoutPadding();
    String unsigned =
        Stream.of(
                "{\"alg\": \"HS256\"}",
                "{\"exp\": 9999999999, \"queries\": {\"names\": {\"name\": " + json + "}}}")
            .map(part -> base64.encodeToString(part.getBytes(UTF_8)))
            .collect(Collectors.joining("."));
    return anonymous.bearer(
        unsigned
            + "."
            + base64.encodeToString(Algorithm.HMAC256(SECRET).sign(unsigned.getBytes(UTF_8))));
  }

  @Test
  void aTokensValueMatchesTheRowsThatItMatchesInPostgres() throws Exception {
    for (String json : List.of("\"émile\"", "1.10")) {
      assertThat(Api.rows(named(json).latest(database, "names", "")))
          .isEqualTo(
              Transcript.answer(
                  database, "SELECT * FROM names WHERE name = '" + json.replace("\"", "") + "'"));
    }
    assertThat(named("\"\\ud800\"").error("/v1/queries/names/rows", 401)).contains("values");
  }

  @Test
  void anErrorInAnotherTenantsRowShowsNothingOfIt() throws Exception {
    Api second = tenant("{\"held\":{\"tenant\":\"2\"},\"skipping\":{\"tenant\":\"2\"}}");
    try (Subscriber held = new Subscriber(second, "held", "", second.latest(database, "held", ""));
        Subscriber skipping =
            new Subscriber(second, "skipping", "", second.latest(database, "skipping", ""))) {
      database.execute("INSERT INTO tickets VALUES (987654, 1, 'open', 0), (77, 2, 'open', 5)");
      Project.awaitThat(() -> !held.records().isEmpty() && !skipping.records().isEmpty());
      assertThat(held.records().get(0).get("type").asText()).isEqualTo("error");
      assertThat(
              held.records()
                  + " "
                  + skipping.records()
                  + second.error("/v1/queries/held/rows", 503))
          .doesNotContain("987654", "division", "omitted");
      assertThat(owner.error("/v1/queries/held/rows", 503)).contains("division");
    } finally {
      database.execute("DELETE FROM tickets WHERE id IN (77, 987654)");
    }
  }

  @Test
  void aStreamEndsWhenItsTokenExpiresOrIsReplaced() throws Exception {
    try (Subscriber brief =
            new Subscriber(
                anonymous.bearer(sign("{\"secret\":{}}", 3, Algorithm.HMAC256(SECRET))),
                "secret",
                "",
                null);
        Subscriber replaced = new Subscriber(owner, "secret", "", null)) {
      replaced.awaitAnswer(database, "SELECT * FROM tenants");
      assertThat(brief.awaitRefusal()).isEqualTo(401);
      run.reload(Pipeline.load(project.set("serve", "token", "another").file()));
      assertThat(replaced.awaitRefusal()).isEqualTo(401);
    } finally {
      run.reload(Pipeline.load(project.set("serve", "token", TOKEN).file()));
    }
  }

  @Test
  void aTokenThatHoardsPagesLosesOnlyItsOwn() throws Exception {
    String first = "/v1/queries/tickets/rows?limit=1";
    Api hoarder = tenant("{\"tickets\":{\"tenant\":3}}");
    String others = owner.json(first).get("next").asText();
    List<String> pages =
        IntStream.rangeClosed(0, 100)
            .mapToObj(i -> hoarder.json(first).get("next").asText())
            .toList();
    assertThat(hoarder.error(first + "&page=" + pages.get(0), 410)).contains("first page");
    assertThat(owner.json(first + "&page=" + others).get("rows")).hasSize(1);
  }

  @Test
  void onlyListedOriginsAreAllowed() throws Exception {
    HttpResponse<String> preflight =
        anonymous
            .with("Origin", "https://app.example.com")
            .send("OPTIONS", "/v1/shape", HttpResponse.BodyHandlers.ofString());
    assertThat(preflight.statusCode()).isEqualTo(204);
    assertThat(preflight.headers().firstValue("Access-Control-Allow-Origin"))
        .contains("https://app.example.com");
    assertThat(
            owner
                .with("Origin", "https://app.example.com.other.org")
                .get("/v1/queries")
                .headers()
                .firstValue("Access-Control-Allow-Origin"))
        .isEmpty();
  }

  @Test
  void clientsAreLimitedForEachTokenAndInAll() throws Exception {
    List<InputStream> streams = new ArrayList<>();
    try {
      for (Api client : List.of(tenant("{\"tickets\":{}}"), owner)) {
        HttpResponse<InputStream> response;
        do {
          response =
              client.send(
                  "GET", "/v1/queries/tickets/changes", HttpResponse.BodyHandlers.ofInputStream());
          streams.add(response.body());
        } while (response.statusCode() == 200 && streams.size() < 200);
        assertThat(client.error("/v1/queries/tickets/rows", 429))
            .contains(client.equals(owner) ? "120 clients" : "100 open");
      }
    } finally {
      IOUtils.close(streams.toArray(InputStream[]::new));
    }
    // Nothing is written to those streams, yet their places are free before a keep-alive fails.
    await()
        .atMost(Duration.ofSeconds(20))
        .until(() -> owner.get("/v1/queries/tickets/rows").statusCode() == 200);
    Project.awaitThat(
        () -> {
          database.execute("UPDATE tickets SET cost = cost + 1");
          return owner.json("/console/overview").get("clients").asInt() < 10;
        });
  }

  @ParameterizedTest
  @CsvSource({
    "host, 0.0.0.0, there is no token",
    "origins, *, any web page",
    "origins, https://a.example/page, no path",
    "jwt-secret, short, 32 bytes",
    "token, '', is empty",
    "queries, tikets, tickets",
    "keep, 10ms, 1s"
  })
  void unsafeOrWrongSettingsAreRefused(
      String key, String value, String said, @TempDir Path folder) {
    new Project(folder, database)
        .query("tickets", Tickets.ALL)
        .set("serve", key, value)
        .command("check")
        .failed(2, said);
  }
}
