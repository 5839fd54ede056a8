package dev.deltagate.sink.rows;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.deltagate.model.delta.Delta;
import dev.deltagate.testing.JsonServer;
import dev.deltagate.testing.SinkFeed;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.util.List;
import org.junit.jupiter.api.Test;

abstract class OpenSearchCase extends SearchCase {
  @Override
  abstract OpenSearchServer store();

  @Test
  void aResendKeepsTheMappingsAndAliasesOfAnIndexThatTheUserMade() throws Exception {
    JsonServer api = store().api;
    store().restrict(name);
    api.call("PUT", "/" + name + "/_alias/other" + name, "");
    api.call("PUT", "/" + name + "/_doc/mine", "{\"id\": \"mine\"}");
    assertRefused(
        () -> feed.send(feed.snapshot("a", doc(1))), "holds rows that this query did not write");

    feed.send(feed.resend("a", doc(1)));
    feed.send(feed.resend("ana@example.com", doc(2)));
    assertThat(api.get("/other" + name + "/_count").get("count").asInt()).isOne();
    assertThat(api.get("/" + name + "/_doc/ana@example.com").at("/_source/doc/n").asInt())
        .isEqualTo(2);
    assertThat(api.get("/" + name + "*"))
        .singleElement()
        .satisfies(
            index -> {
              assertThat(index.at("/mappings/properties/doc/dynamic").asText()).isEqualTo("strict");
              assertThat(index.at("/settings/index/number_of_replicas").asText()).isEqualTo("0");
            });
  }

  @Test
  void anIndexThatTheUserMadeUnderAnotherNameIsNeverDeleted() throws Exception {
    JsonServer api = store().api;
    String shared = "/shared" + name;
    api.call("PUT", shared + "/_doc/theirs?refresh", "{\"tenant\": \"other\"}");
    for (String part :
        List.of("{\"filter\": {\"term\": {\"tenant\": \"ours\"}}}", "{\"routing\": \"1\"}")) {
      api.call("PUT", shared + "/_alias/" + name, part);
      assertThatThrownBy(feed::check).hasMessageContaining("only a part of an index");
      assertThatThrownBy(() -> feed.send(feed.resend("a", doc(1))))
          .hasMessageContaining("only a part of an index");
      feed.close();
    }

    api.call("PUT", shared + "/_alias/" + name, "{}");
    feed.send(feed.resend("a", doc(1)));

    assertEqualsResult();
    assertThat(api.get(shared + "/_doc/theirs").path("found").asBoolean()).isTrue();
  }

  @Test
  void outagesAreRetriedAndNeverBecomeDeadLetters() throws Exception {
    Files.writeString(folder.resolve("key"), "sesame\n");
    Files.writeString(folder.resolve("index.json"), "{\"mappings\": {\"dynamic\": false}}");
    try (FlakyProxy proxy = new FlakyProxy(store().api.url())) {
      feed =
          new SinkFeed(
              folder,
              "{type: elasticsearch, url: '%s', index: %s, max-bytes: 250, api-key-file: key, index-settings-file: index.json, dead-letter: {path: rejected}}"
                  .formatted(proxy.url(), name));
      String busy =
          "{\"index\": {\"status\": 429, \"error\": {\"type\": \"rejected_execution_exception\"}}}";
      proxy.faults.addAll(
          List.of(
              new FlakyProxy.Fault("_settings", 503, ""),
              new FlakyProxy.Fault("_bulk", 429, ""),
              new FlakyProxy.Fault("_bulk", 200, "{\"items\": [" + busy + ", " + busy + "]}"),
              new FlakyProxy.Fault("_bulk", 0, ""),
              new FlakyProxy.Fault("_aliases", 429, ""),
              new FlakyProxy.Fault("_aliases", 0, "")));
      Delta.Part snapshot =
          feed.snapshot("a", doc(1), "b", doc(1), "c", doc(1), "d", doc(1), "e", doc(1));
      assertThatThrownBy(() -> feed.send(snapshot)).isInstanceOf(IOException.class);
      feed.close();
      feed.send(snapshot);

      Delta.Part change = feed.change("a", doc(2));
      store().api.call("POST", "/" + name + "/_close", "");
      assertThatThrownBy(() -> feed.send(change)).hasMessageContaining("index_closed_exception");
      feed.close();
      store().api.call("POST", "/" + name + "/_open", "");
      feed.write(change);
      assertThat(feed.sender().isReplaying()).isFalse();
      feed.send(feed.checkpoint());

      assertThat(proxy.faults).isEmpty();
      assertThat(proxy.bulkSizes).allMatch(size -> size <= 250);
      assertThat(proxy.authorizations).containsExactly("ApiKey sesame");
    }
    assertEqualsResult();
    assertThat(feed.counts().total()).isZero();
    assertThat(store().api.get("/" + name + "*"))
        .singleElement()
        .matches(index -> index.at("/mappings/dynamic").asText().equals("false"));
  }

  @Test
  void aRequestThatArrivesLateChangesNothing() throws Exception {
    feed.send(feed.snapshot("a", doc(1)));
    long late = store().api.get("/" + name + "/_doc/a").get("_version").asLong();
    feed.send(feed.change("a", doc(2)));
    try (RowStore zombie = feed.connect()) {
      List<RowWrite> older = List.of(new RowWrite("a", "{}".getBytes(StandardCharsets.UTF_8)));
      assertThatThrownBy(() -> zombie.write(older, late)).hasMessageContaining("409");
    }
    assertEqualsResult();
  }
}
