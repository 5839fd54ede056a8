package dev.deltagate.sink.rows;

import static org.assertj.core.api.Assertions.assertThat;

import dev.deltagate.api.Pipeline;
import dev.deltagate.api.Run;
import dev.deltagate.settings.Settings;
import dev.deltagate.testing.Library;
import dev.deltagate.testing.Project;
import dev.deltagate.testing.SinkCase;
import dev.deltagate.testing.Transcript;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The search and cache sinks. They are in one class so that each server starts only once. */
class RowStoreSinksTest {
  private static OpenSearchServer openSearch;
  private static MeilisearchServer meilisearch;
  private static ValkeyServer valkey;

  @BeforeAll
  static void startServers(@TempDir Path folder) throws IOException {
    valkey = new ValkeyServer();
    meilisearch = new MeilisearchServer(folder);
    openSearch = new OpenSearchServer();
  }

  @AfterAll
  static void stopServers() {
    Optional.ofNullable(openSearch).ifPresent(server -> server.process.close());
    Optional.ofNullable(meilisearch).ifPresent(server -> server.process.close());
    Optional.ofNullable(valkey).ifPresent(server -> server.process.close());
  }

  @Nested
  class OpenSearch extends OpenSearchCase {
    @Override
    OpenSearchServer store() {
      return openSearch;
    }
  }

  @Nested
  class Meilisearch extends MeilisearchCase {
    @Override
    MeilisearchServer store() {
      return meilisearch;
    }
  }

  @Nested
  class Redis extends RedisCase {
    @Override
    ValkeyServer store() {
      return valkey;
    }
  }

  @Nested
  class Pipelines extends SinkCase {
    private final List<TestStore> stores = List.of(openSearch, meilisearch, valkey);

    private void assertStoresHold(String sql) {
      for (TestStore store : stores) {
        assertThat(store.rows("joined"))
            .as("%s", store)
            .isEqualTo(Transcript.answer(database, sql));
      }
    }

    @Test
    void everyStoreEqualsTheResultThroughKillsAnEditALossAndAResend() throws IOException {
      project.set("queries/joined", "sql", Library.JOINED);
      stores.forEach(store -> project.sink("joined", store.settings("joined")));
      project.sink("joined", Map.of("type", "redis", "url", valkey.url(), "stream", "records"));

      killUnderLoad(() -> valkey.records("records").size());
      assertStoresHold(Library.JOINED);
      oracle.assertExact("joined", new Transcript(valkey.records("records")));

      String edited = "SELECT id, name AS who, branch FROM members WHERE id <> 2";
      write(3);
      project.set("queries/joined", "sql", edited).catchUp();
      assertStoresHold(edited);

      valkey.lose("joined");
      write(3);
      assertThat(project.catchUpFollowingHints()).containsExactly("--resend", "joined");
      assertStoresHold(edited);

      project
          .set("queries/joined", "sql", "SELECT branch AS id FROM members")
          .command("check")
          .failed(2, "the query has no key");
    }

    @Test
    void theExamplesFillAnIndexAndACache() throws IOException {
      database.execute(Files.readString(Path.of("../examples/shop/schema.sql")));
      runExample(
          "search",
          "http://localhost:9200",
          openSearch.api.url(),
          "documents",
          () -> openSearch.rows("customers"));
      runExample(
          "cache",
          "redis://localhost:6379",
          valkey.url(),
          "balances",
          () -> valkey.rows("balance"));
    }

    private void runExample(
        String example, String usualUrl, String url, String query, Supplier<List<String>> rows)
        throws IOException {
      Path file =
          Files.writeString(
              Files.createDirectory(project.resolve(example)).resolve("pipeline.yaml"),
              Files.readString(Path.of("../examples", example, "pipeline.yaml"))
                  .replace("postgresql://localhost/shop", database.url())
                  .replace(usualUrl, url));
      String sql = Settings.load(file).section("queries").section(query).requiredText("sql");
      try (Run unused = Pipeline.load(file).start()) {
        Project.awaitThat(() -> rows.get().equals(Transcript.answer(database, sql)));
        database.commit("UPDATE orders SET total = total + 1, customer_id = 3 - customer_id");
        Project.awaitThat(() -> rows.get().equals(Transcript.answer(database, sql)));
      }
      assertThat(rows.get()).hasSize(2);
    }
  }
}
