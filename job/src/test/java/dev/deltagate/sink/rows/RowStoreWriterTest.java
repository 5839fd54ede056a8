package dev.deltagate.sink.rows;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.testing.SinkFeed;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What needs no server: a sink from a jar, the spelling of keys, and bad settings. */
class RowStoreWriterTest {
  @TempDir Path folder;

  @Test
  void aReplayIsHeldBackUntilItReachesWhatWasWritten() throws Exception {
    try (SinkFeed feed = new SinkFeed(folder, "{type: test-map, name: replay}")) {
      feed.send(feed.snapshot("a", "1"));
      Map<String, String> map = MapSinkFactory.MAPS.get("replay");
      Delta.Part older = feed.change("a", "2");
      Delta.Part newer = feed.change("a", "3");
      map.put("fail once", "");
      assertThatThrownBy(() -> feed.send(older, newer)).hasMessage("the answer was lost");
      feed.close();

      feed.write(older);
      assertThat(feed.sender().isReplaying()).isTrue();
      feed.write(newer);
      assertThat(feed.sender().isReplaying()).isFalse();
      feed.send(feed.change("b", "4"));
      assertThat(map).containsEntry("[\"a\"]", "{\"id\":\"a\",\"doc\":3}").containsKey("[\"b\"]");
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"type: opensearch, index: i", "type: meilisearch, index: i"})
  void idsAreEqualExactlyWhenKeysAre(String sink) throws IOException {
    ResultSchema pair =
        new ResultSchema(
            List.of("a", "b"), List.of(SqlType.TEXT, SqlType.JSONB), List.of(0, 1), true);
    ResultSchema json = new ResultSchema(pair.names(), pair.types(), List.of(1), true);
    try (RowStore store =
        new SinkFeed(folder, "{url: 'http://127.0.0.1:1', " + sink + "}").connect()) {
      assertThat(
              Stream.of(
                      row("a\", \"b", "\"c\""),
                      row("a", "\"b\\\", \\\"c\""),
                      row("null", "1"),
                      row(null, "1"),
                      row("", "1"))
                  .map(row -> store.id(pair, row)))
          .doesNotHaveDuplicates()
          .allMatch(id -> id.matches("[\\w-]{1,511}"));
      assertThat(store.id(json, row("", "1.00")))
          .isEqualTo("1")
          .isNotEqualTo(store.id(json, row("", "\"1\"")));
      assertThat(store.id(pair, row("a", "{\"n\": [1.0, 100]}")))
          .isEqualTo(store.id(pair, row("a", "{\"n\": [1, 100.00]}")));
    }
  }

  private static Row row(String text, String json) {
    return Row.of(text == null ? Value.NULL : Value.of(text), Value.of(json));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          type: opensearch, url: 'http://u:hush@h', index: i            | without credentials
          type: opensearch, url: 'http://h', index: ../Other            | lower-case
          type: opensearch, url: 'http://h', index: i, password: hush   | username is missing
          type: meilisearch, url: 'http://h', index: a/b                | letters, digits
          type: meilisearch, url: 'http://h', index: i, ca-file: ca.pem | does not use TLS
          type: redis, url: 'http://:hush@h', key: k                    | is not a Redis URL
          type: redis, url: 'redis://h'                                 | key is missing
          type: redis, url: 'redis://h', key: '{a}{b}'                  | no separator
          type: redis, url: 'redis://h', key: 'k{a'                     | without its pair
          type: redis, url: 'redis://h', key: 'k{idd}'                  | did you mean "id"
          type: redis, url: 'redis://h', key: 'k{doc}'                  | add {id}
          type: file, path: out, dead-letter: {path: x}                 | rejects nothing
          type: webhook, url: 'http://h', dead-letter: {type: kafka}    | use one of: file
          """)
  void badSettingsSayHowToMendThem(String yaml, String message) {
    assertThatThrownBy(
            () ->
                new SinkFeed(folder, "{" + yaml + "}")
                    .sink()
                    .misfit(SinkFeed.SCHEMA)
                    .ifPresent(
                        problem -> {
                          throw DeltagateException.invalid(problem.message(), problem.hint());
                        }))
        .isInstanceOf(DeltagateException.class)
        .hasMessageContaining(message)
        .hasMessageNotContaining("hush");
  }
}
