package dev.deltagate.sink.rows;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.deltagate.model.delta.Delta;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.sink.deadletter.DeadLetterFolder;
import dev.deltagate.sink.deadletter.Redelivery;
import dev.deltagate.testing.Project;
import dev.deltagate.testing.SinkFeed;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What holds for every store of rows, tested on its sender and a real server. */
abstract class RowStoreCase {
  private static final AtomicInteger NAMES = new AtomicInteger();

  final String name = "rows" + NAMES.incrementAndGet();
  @TempDir Path folder;
  SinkFeed feed;

  abstract TestStore store();

  static String doc(int n) {
    return "{\"n\": " + n + "}";
  }

  /** The sink's mapping, with further keys in YAML. */
  String yaml(String more) {
    return store().settings(name).entrySet().stream()
            .filter(
                setting ->
                    !more.contains(setting.getKey() + ": ") || setting.getKey().equals("type"))
            .map(setting -> setting.getKey() + ": \"" + setting.getValue() + "\"\n")
            .collect(Collectors.joining())
        + more;
  }

  @BeforeEach
  void makeFeed() {
    feed = new SinkFeed(folder, yaml(""));
  }

  @AfterEach
  void closeFeed() throws IOException {
    feed.close();
  }

  void assertEqualsResult() throws IOException {
    assertThat(store().rows(name)).isEqualTo(feed.result());
  }

  static void assertRefused(ThrowingCallable step, String message) {
    assertThatThrownBy(step)
        .isInstanceOfSatisfying(
            DeltagateException.class,
            e -> assertThat(e.kind()).isEqualTo(DeltagateException.Kind.REFUSED))
        .hasMessageContaining(message)
        .hasMessageContaining("--resend");
  }

  @Test
  void everyKeyHasARowOfItsOwn() throws Exception {
    String[] ids = {
      null,
      "",
      "null",
      "a",
      "A",
      " a",
      "a b/c?d#e",
      "\"}\n{\\",
      "é𝄞",
      "_W251bGxd",
      "_",
      "..",
      "x".repeat(600),
      "x".repeat(601)
    };
    feed.check();
    feed.send(
        feed.snapshot(
            Arrays.stream(ids).flatMap(id -> Stream.of(id, doc(1))).toArray(String[]::new)));
    assertEqualsResult();

    feed.send(
        feed.change(
            Arrays.stream(ids).skip(2).flatMap(id -> Stream.of(id, null)).toArray(String[]::new)));
    feed.send(
        feed.change(null, doc(2), "a", doc(3)), feed.change("a", null), feed.change("a", doc(4)));
    assertEqualsResult();
  }

  @Test
  void aReplayIsSkippedAndAResendReplacesTheRowsAtOnce() throws Exception {
    Delta.Part snapshot = feed.snapshot("a", doc(1), "stale", doc(1));
    Delta.Part older = feed.change("a", doc(2));
    Delta.Part newer = feed.change("a", doc(3));
    feed.send(snapshot, older, newer);
    feed.forgetState();
    feed.send(snapshot, older);
    assertEqualsResult();
    assertThat(feed.sink().position(feed.sinkQuery())).contains(newer.stamp().position());

    // The first part is large enough to be written before the second comes.
    List<String> before = feed.result();
    feed = reopened("max-bytes: 100000");
    Delta.Part resend = feed.resend(manyRows(4));
    feed.write(SinkFeed.part(resend, 0, 4));
    assertThat(store().rows(name)).isEqualTo(before);
    feed.close();
    feed.send(SinkFeed.part(resend, 0, 4), SinkFeed.part(resend, 4, 5));
    assertEqualsResult();
  }

  /** A feed with no history, whose sink writes more than a megabyte without waiting for more. */
  SinkFeed reopened(String smallRequests) throws IOException {
    feed.close();
    return new SinkFeed(folder, yaml(store() instanceof ValkeyServer ? "" : smallRequests));
  }

  /** Rows of 300 kB each, and a small one. */
  static String[] manyRows(int large) {
    return IntStream.rangeClosed(0, large)
        .boxed()
        .flatMap(
            i -> Stream.of("k" + i, "{\"n\": " + i + " ".repeat(i < large ? 300_000 : 0) + "}"))
        .toArray(String[]::new);
  }

  @Test
  void lostDataIsRefusedUntilAResend() throws Exception {
    feed.send(feed.snapshot("a", doc(1)));
    store().lose(name);
    // An idle writer notices too.
    Project.awaitThat(
        () -> catchThrowable(() -> feed.send(feed.checkpoint())) instanceof IOException);
    feed.close();
    assertThat(feed.sink().position(feed.sinkQuery())).isEmpty();
    assertRefused(() -> feed.send(feed.checkpoint()), "has lost data");
    assertRefused(() -> feed.send(feed.change("b", doc(2))), "has lost data");
    try (SinkFeed rival = new SinkFeed(folder, yaml(""), "rival")) {
      feed.send(feed.resend("a", doc(1), "b", doc(2)));
      assertRefused(() -> rival.send(rival.snapshot("c", doc(3))), "is written by p/q");
    }
    assertEqualsResult();
  }

  @Test
  void rejectedRowsBecomeDeadLettersThatNeverReplaceANewerRow() throws Exception {
    String bad = store().rejected();
    store().restrict(name);
    Delta.Part first = feed.snapshot("a", doc(1), "b", bad);
    assertThatThrownBy(() -> feed.send(first))
        .hasMessageContaining(":1 was rejected")
        .hasMessageContaining("dead-letter");
    assertThat(store().rows(name)).isEmpty();
    feed.close();

    feed = new SinkFeed(folder, yaml("dead-letter: {type: file, path: rejected}"));
    feed.send(feed.snapshot("a", doc(1), "b", bad, "c", bad, "d", doc(1), "e", bad));
    assertThat(store().rows(name)).hasSize(2);
    feed.send(feed.change("c", doc(2), "e", null, "d", bad, "f", doc(3)));
    assertThat(store().rows(name)).hasSize(4);
    assertThat(SinkFeed.deadLetters(folder.resolve("rejected")))
        .allSatisfy(line -> assertThat(line.get("reason").asText()).isNotBlank())
        .extracting(line -> line.at("/record/key/id").asText())
        .containsExactly("b", "c", "e", "d");
    assertThat(feed.counts()).isEqualTo(new DeadLetterFolder.Counts(4, 2));
    assertThat(feed.redeliver().rejected()).isEqualTo(2);

    store().relax(name);
    assertThat(feed.redeliver()).isEqualTo(new Redelivery.Report(2, 0, 0, "", ""));
    assertThat(feed.counts()).isEqualTo(new DeadLetterFolder.Counts(4, 0));
    feed.send(feed.change("f", null));
    assertEqualsResult();
  }
}
