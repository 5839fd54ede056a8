package dev.deltagate.sink.rows;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.deltagate.model.delta.Delta;
import dev.deltagate.testing.JsonServer;
import dev.deltagate.testing.SinkFeed;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

abstract class MeilisearchCase extends SearchCase {
  @Override
  abstract MeilisearchServer store();

  @Test
  void aSwapWhoseAnswerIsLostIsNotUndoneAndSettingsAreKept() throws Exception {
    store()
        .change("PATCH", "/indexes/" + name + "/settings", "{\"filterableAttributes\": [\"doc\"]}");
    try (FlakyProxy proxy = new FlakyProxy(store().api.url())) {
      feed = new SinkFeed(folder, yaml("url: " + proxy.url()));
      feed.send(feed.snapshot("stale", doc(1)));
      proxy.faults.addAll(
          List.of(
              new FlakyProxy.Fault("next/documents", 429, ""),
              new FlakyProxy.Fault("swap", 0, "")));
      Delta.Part resend = feed.resend("7", doc(2));
      assertThatThrownBy(() -> feed.send(resend)).isInstanceOf(IOException.class);
      feed.close();
      feed.send(resend);
      assertThat(proxy.faults).isEmpty();
    }
    assertEqualsResult();
    JsonServer api = store().api;
    assertThat(api.get("/indexes/" + name + "/documents/7").at("/doc/n").asInt()).isEqualTo(2);
    assertThat(api.get("/indexes/" + name + "/settings/filterable-attributes"))
        .hasToString("[\"doc\"]");
    assertThat(api.get("/indexes/" + name + "-deltagate-next").get("code").asText())
        .isEqualTo("index_not_found");
  }

  @Test
  void aFullDiskIsAnOutageThoughItsStatusIsThatOfARejection() throws Exception {
    try (FlakyProxy proxy = new FlakyProxy(store().api.url())) {
      feed = new SinkFeed(folder, yaml("dead-letter: {path: rejected}\nurl: " + proxy.url()));
      proxy.faults.add(
          new FlakyProxy.Fault(
              "next/documents",
              422,
              "{\"code\": \"no_space_left_on_device\", \"type\": \"system\"}"));

      feed.send(feed.snapshot("a", doc(1)));

      assertThat(proxy.faults).isEmpty();
    }
    assertEqualsResult();
    assertThat(feed.counts().total()).isZero();
  }

  @Test
  void aFailedTaskIsNarrowedDownToItsDocument() throws Exception {
    store()
        .change(
            "PATCH", "/indexes/" + name + "/settings", "{\"filterableAttributes\": [\"_geo\"]}");
    feed.send(feed.snapshot());
    List<RowWrite> writes =
        Stream.of("{\"lat\": 1, \"lng\": 2}", "{\"lat\": \"north\"}", "{\"lat\": 3, \"lng\": 4}")
            .map(
                place ->
                    new RowWrite(
                        "p" + place.hashCode(),
                        ("{\"_geo\": " + place + "}").getBytes(StandardCharsets.UTF_8)))
            .toList();
    try (RowStore index = feed.connect()) {
      assertThat(index.write(writes, 1))
          .singleElement()
          .matches(
              rejected ->
                  rejected.item().equals(writes.get(1)) && rejected.reason().contains("geo"));
    }
    assertThat(store().rows(name)).hasSize(2);
  }

  @Test
  void checkFindsAKeyThatMayOnlyRead() {
    String readOnly =
        store()
            .api
            .call(
                "POST",
                "/keys",
                "{\"actions\": [\"documents.get\", \"indexes.get\", \"settings.get\", \"tasks.get\"], \"indexes\": [\"*\"], \"expiresAt\": null}")
            .get("key")
            .asText();
    assertThatThrownBy(new SinkFeed(folder, yaml("api-key: '" + readOnly + "'"))::check)
        .hasMessageContaining("403 to POST")
        .hasMessageNotContaining(readOnly);
    feed.check();
    assertThat(store().api.get("/tasks?indexUids=" + name).get("results")).isEmpty();
  }
}
