package dev.deltagate.sink.deadletter;

import static java.util.Objects.requireNonNull;

import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.problem.DeltagateException;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Which of a sink's dead letters are waiting, and which have been closed. A change shows at once,
 * and is durable after {@link #commit}. The waiting letters' contents stay on disk.
 */
final class Journal implements Closeable {
  /** How many closed letters are remembered, so that a replay does not write them again. */
  private static final int REMEMBERED = 100_000;

  private static final long COMPACTION_BYTES = 16 << 20;

  private static final int ENTRY_BYTES = 300;

  private static final int WAIT = 1;
  private static final int CLOSE = 2;
  private static final int TOTAL = 3;

  /** Why a letter no longer waits. */
  enum Outcome {
    /** It was delivered or superseded. */
    FINAL,
    /** A replay is sending its event again, and the letter returns if that is rejected too. */
    REPLAYED
  }

  /** {@code offset} is that of the content in the file, or in the uncommitted frame. */
  private record Entry(Letter letter, long offset, int size) {}

  private final Path path;
  private final Map<String, Entry> waiting = new LinkedHashMap<>();
  private final Map<String, Outcome> closed = new LinkedHashMap<>();
  private final ByteWriter uncommitted = new ByteWriter();
  private FrameFile file;
  private long total;

  Journal(Path path) throws IOException {
    this.path = path;
    this.file = new FrameFile(path, this::apply);
  }

  private void apply(byte[] frame, long offset) {
    ByteReader in = new ByteReader(frame);
    while (in.hasMore()) {
      switch (in.readByte()) {
        case WAIT -> {
          Letter letter = Letter.read(in);
          int size = in.readCount();
          put(new Entry(letter, offset + in.position(), size));
          in.skip(size);
        }
        case CLOSE ->
            remove(
                in.readString(),
                in.readString(),
                in.readBoolean() ? Outcome.FINAL : Outcome.REPLAYED);
        case TOTAL -> total = in.readUnsigned();
        default ->
            throw DeltagateException.invalid(
                path + " was written by a later version of Deltagate", "use that version");
      }
    }
  }

  private void put(Entry entry) {
    closed.remove(entry.letter.id());
    waiting.put(entry.letter.key(), entry);
  }

  private void remove(String id, String key, Outcome outcome) {
    waiting.computeIfPresent(key, (unused, entry) -> entry.letter.id().equals(id) ? null : entry);
    closed.put(id, outcome);
    if (closed.size() > REMEMBERED) {
      closed.remove(closed.keySet().iterator().next());
    }
  }

  /** Makes this the waiting letter of its key. */
  void add(Letter letter, byte[] content) {
    writeWaiting(letter, content, uncommitted);
    put(new Entry(letter, -1, content.length));
  }

  private static void writeWaiting(Letter letter, byte[] content, ByteWriter out) {
    letter.write(out.writeByte(WAIT));
    out.writeUnsigned(content.length).write(content);
  }

  void close(String id, String key, Outcome outcome) {
    writeClosed(id, key, outcome, uncommitted);
    remove(id, key, outcome);
  }

  private static void writeClosed(String id, String key, Outcome outcome, ByteWriter out) {
    out.writeByte(CLOSE).writeString(id).writeString(key).writeBoolean(outcome == Outcome.FINAL);
  }

  /** Counts a letter that has never been seen before. */
  void count() {
    uncommitted.writeByte(TOTAL).writeUnsigned(++total);
  }

  @Nullable Letter waiting(String key) {
    Entry entry = waiting.get(key);
    return entry == null ? null : entry.letter;
  }

  /** The waiting letters, oldest first. */
  List<Letter> waiting() {
    return waiting.values().stream().map(Entry::letter).toList();
  }

  @Nullable Outcome outcome(String id) {
    return closed.get(id);
  }

  /** The content of a waiting letter that has been committed. */
  byte[] content(Letter letter) throws IOException {
    Entry entry = requireNonNull(waiting.get(letter.key()));
    return file.read(entry.offset, entry.size);
  }

  DeadLetterFolder.Counts counts() {
    return new DeadLetterFolder.Counts(total, waiting.size());
  }

  int uncommittedBytes() {
    return uncommitted.size();
  }

  void commit() throws IOException {
    byte[] frame = uncommitted.toArray();
    long offset = file.append(frame);
    file.sync();
    uncommitted.reset();
    // The changes have been made already. Making them again tells where the contents are.
    apply(frame, offset);
    if (file.sizeBytes() > COMPACTION_BYTES && file.sizeBytes() > 2 * neededBytes()) {
      compact();
    }
  }

  /** At least what a compacted journal would take. */
  private long neededBytes() {
    long bytes = (long) (closed.size() + waiting.size()) * ENTRY_BYTES;
    for (Entry entry : waiting.values()) {
      bytes += entry.size + entry.letter.key().length();
    }
    return bytes;
  }

  private void compact() throws IOException {
    Path copy = path.resolveSibling("journal.new");
    Files.deleteIfExists(copy);
    try (FrameFile compacted = new FrameFile(copy, (frame, offset) -> {})) {
      ByteWriter out = new ByteWriter().writeByte(TOTAL).writeUnsigned(total);
      closed.forEach((id, outcome) -> writeClosed(id, "", outcome, out));
      compacted.append(out.toArray());
      for (Letter letter : waiting()) {
        writeWaiting(letter, content(letter), out.reset());
        compacted.append(out.toArray());
      }
      compacted.sync();
    }
    file.close();
    Files.move(copy, path, StandardCopyOption.ATOMIC_MOVE);
    file = new FrameFile(path, this::apply);
  }

  @Override
  public void close() throws IOException {
    file.close();
  }
}
