package dev.deltagate.sink.deadletter;

import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.delta.Event;
import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.sink.DeadLetters;
import dev.deltagate.sink.JsonBytes;
import dev.deltagate.sink.RecordWriter;
import dev.deltagate.sink.SinkQuery;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Turns what one sender reports into dead letters, and closes those that it supersedes. */
final class Rejections implements DeadLetters {
  private static final int MAX_WAITING = 100_000;
  private static final int MAX_UNSYNCED_BYTES = 4 << 20;

  private final DeadLetterStore store;
  private final Journal journal;
  private final SinkQuery sinkQuery;
  private final ResultSchema schema;
  private final RecordWriter writer;

  /** The reason for each waiting letter that was rejected once more, by its id. */
  private final Map<String, String> again = new HashMap<>();

  /** For {@link #lastOfKey}: a part, and the last of its events for each key. */
  private Delta.@Nullable Part indexed;

  private final Map<String, Letter> lastOfKey = new HashMap<>();

  Rejections(DeadLetterStore store, SinkQuery sinkQuery) {
    this.store = store;
    this.journal = store.journal();
    this.sinkQuery = sinkQuery;
    this.schema = sinkQuery.schema();
    this.writer = new RecordWriter(sinkQuery);
  }

  @Override
  public boolean isEnabled() {
    return true;
  }

  @Override
  public void supersede(Delta delta) throws IOException {
    if (!(delta instanceof Delta.Part part) || !store.hasWaiting()) {
      return;
    }
    boolean closedAny = false;
    if (part.offset() == 0 && (part.isWholeResult() || (changesKey(part) && schema.keyed()))) {
      for (Letter letter : journal.waiting()) {
        close(letter, part.stamp().position().isAfter(letter.position()));
        closedAny = true;
      }
    }
    for (int index = 0; index < part.events().size() && store.hasWaiting(); index++) {
      Letter event = Letter.of(schema, part, index);
      Letter letter = journal.waiting(event.key());
      // An earlier event is part of a replay, which goes on to the letter's own.
      if (letter != null
          && (!letter.isAfter(event) || letter.position().epoch() != event.position().epoch())) {
        close(letter, !letter.id().equals(event.id()));
        closedAny = true;
      }
    }
    if (closedAny) {
      store.sync();
    }
  }

  private void close(Letter letter, boolean forGood) {
    journal.close(
        letter.id(), letter.key(), forGood ? Journal.Outcome.FINAL : Journal.Outcome.REPLAYED);
  }

  /** After such an edit, an old key may stand for another row. */
  private boolean changesKey(Delta.Part part) {
    ResultSchema former = part.former();
    return former != null
        && (former.keyed() != schema.keyed() || !former.keyNames().equals(schema.keyNames()));
  }

  @Override
  public void reject(Delta delta, int index, String reason) throws IOException {
    if (delta instanceof Delta.Part part && index < part.events().size()) {
      rejectEvent(part, index, reason);
    } else {
      // A commit, error or progress record tells of its moment, and would mislead later.
      RecordWriter.JsonRecord record = writer.records(delta).get(index);
      String id = Letter.id(delta, record.type());
      if (journal.outcome(id) == null) {
        store.addLine(line(record, reason));
        journal.close(id, "", Journal.Outcome.FINAL);
      }
    }
    if (store.unsyncedBytes() >= MAX_UNSYNCED_BYTES) {
      store.sync();
    }
  }

  private void rejectEvent(Delta.Part part, int index, String reason) throws IOException {
    Letter letter = Letter.of(schema, part, index);
    Letter rival = journal.waiting(letter.key());
    Journal.Outcome outcome = journal.outcome(letter.id());
    if (rival != null && rival.id().equals(letter.id())) {
      again.put(letter.id(), reason);
      return;
    }
    if (outcome == Journal.Outcome.FINAL) {
      return;
    }
    if (rival == null && journal.counts().waiting() >= MAX_WAITING) {
      throw DeltagateException.failed(
          "%d dead letters are waiting, which is the limit, and another record was rejected: %s"
              .formatted(MAX_WAITING, reason),
          "make the destination take them and run deltagate redeliver, or "
              + sinkQuery.resendHint());
    }
    Event event = part.events().get(index);
    Delta.Part alone =
        new Delta.Part(
            part.stamp(),
            part.cause(),
            part.transaction(),
            part.former(),
            letter.number(),
            List.of(event),
            false);
    if (outcome == null) {
      store.addLine(line(writer.records(alone).get(0), reason));
    }
    if ((rival != null && rival.isAfter(letter))
        || lastOfKey(part, letter).isAfter(letter)
        || (event.type() == Event.Type.EXIT && changesKey(part) && schema.keyed())) {
      close(letter, true);
      return;
    }
    if (rival != null) {
      close(rival, true);
    }
    journal.add(letter, new Letter.Content(schema, alone).encode());
  }

  /** Under {@code mode: events}, one part may have several events for a key. */
  @SuppressWarnings(
      "ReferenceEquality") // Comparing the events would cost as much as indexing them.
  private Letter lastOfKey(Delta.Part part, Letter letter) {
    if (indexed != part) {
      indexed = part;
      lastOfKey.clear();
      for (int index = 0; index < part.events().size(); index++) {
        Letter event = Letter.of(schema, part, index);
        lastOfKey.put(event.key(), event);
      }
    }
    return lastOfKey.getOrDefault(letter.key(), letter);
  }

  private static byte[] line(RecordWriter.JsonRecord record, String reason) {
    return JsonBytes.of(
        json -> {
          json.writeStartObject();
          json.writeFieldName("record");
          JsonBytes.embed(json, record.json());
          json.writeStringField("reason", reason);
          json.writeEndObject();
        });
  }

  /** Why a waiting letter was rejected again, if it was. */
  Optional<String> rejectedAgain(Letter letter) {
    return Optional.ofNullable(again.remove(letter.id()));
  }

  @Override
  public void sync() throws IOException {
    store.sync();
  }
}
