package dev.deltagate.sink.deadletter;

import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Reason;
import dev.deltagate.sink.ReceiptedSink;
import dev.deltagate.sink.Retries;
import dev.deltagate.sink.Sender;
import dev.deltagate.sink.SendingSink;
import dev.deltagate.sink.SinkQuery;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;

/** Sends a sink's waiting dead letters again, oldest first. No other sender may be open. */
public final class Redelivery {
  private static final int LETTERS_PER_FLUSH = 500;

  private final DeadLetterStore store;
  private final Journal journal;
  private final SendingSink sink;
  private final String senderState;
  private long delivered;
  private long rejected;
  private String reason = "";

  /**
   * What came of it.
   *
   * @param rejected how many were rejected again
   * @param waiting how many still wait: those, and any that were not tried
   * @param reason for the last rejection, or empty
   * @param error why it ended early, or empty
   */
  public record Report(long delivered, long rejected, long waiting, String reason, String error) {}

  /** {@code senderState} is what the sink's last flush returned, or empty. */
  public Redelivery(DeadLetterStore store, SendingSink sink, String senderState) {
    this.store = store;
    this.journal = store.journal();
    this.sink = sink;
    this.senderState = senderState;
  }

  /** Does it outside a run, which would have called {@link DeadLetterStore#resume}. */
  static Report alone(DeadLetterStore store, SendingSink sink)
      throws IOException, InterruptedException {
    Redelivery redelivery = new Redelivery(store, sink, "");
    for (Letter first : store.journal().waiting().stream().limit(1).toList()) {
      try {
        store.resume(sink.position(redelivery.sinkQuery(first)));
      } catch (DeltagateException e) {
        return redelivery.report(e.problems().get(0).message());
      }
    }
    return redelivery.run();
  }

  public Report run() throws InterruptedException {
    Deque<Letter> letters =
        journal.waiting().stream()
            .filter(store::isSettled)
            .collect(Collectors.toCollection(ArrayDeque::new));
    try {
      while (!letters.isEmpty()) {
        sendAlike(letters);
      }
      return report("");
    } catch (IOException e) {
      return report(Reason.of(e));
    } catch (DeltagateException e) {
      return report(e.problems().get(0).message());
    }
  }

  private Report report(String error) {
    return new Report(delivered, rejected, journal.counts().waiting(), reason, error);
  }

  private SinkQuery sinkQuery(Letter letter) throws IOException {
    DeadLetterFolder folder = store.folder();
    return new SinkQuery(
        folder.pipeline(), folder.query(), Letter.Content.decode(journal.content(letter)).schema());
  }

  /** Sends the first letters, as far as they have the same columns. */
  private void sendAlike(Deque<Letter> letters) throws IOException, InterruptedException {
    SinkQuery sinkQuery = sinkQuery(letters.element());
    Rejections rejections = new Rejections(store, sinkQuery);
    List<Letter> sent = new ArrayList<>();
    try (Sender sender =
        sink.open(
            sinkQuery, senderState, Retries.limited(sinkQuery, sink.identity()), rejections)) {
      while (!letters.isEmpty()) {
        Letter.Content content = Letter.Content.decode(journal.content(letters.element()));
        if (!content.schema().equals(sinkQuery.schema())) {
          break;
        }
        sent.add(letters.remove());
        sender.redeliver(content.part());
        // Such a sink cannot tell a repeat, so each delivery is noted before the next may fail.
        if (sent.size() == LETTERS_PER_FLUSH || sink instanceof ReceiptedSink) {
          settle(sender, sent, rejections);
        }
      }
      settle(sender, sent, rejections);
    }
  }

  private void settle(Sender sender, List<Letter> sent, Rejections rejections)
      throws IOException, InterruptedException {
    var unused = sender.flush();
    for (Letter letter : sent) {
      Optional<String> again = rejections.rejectedAgain(letter);
      if (again.isPresent()) {
        rejected++;
        reason = again.get();
      } else {
        delivered++;
        journal.close(letter.id(), letter.key(), Journal.Outcome.FINAL);
      }
    }
    sent.clear();
    store.sync();
  }
}
