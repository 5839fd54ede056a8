package dev.deltagate.sink.deadletter;

import dev.deltagate.model.delta.Position;
import dev.deltagate.sink.DeadLetters;
import dev.deltagate.sink.SinkQuery;
import java.io.ByteArrayOutputStream;
import java.io.Closeable;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Optional;
import org.apache.commons.io.IOUtils;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One sink's dead letters, for whoever holds their lock. After an error it must be opened anew. */
public final class DeadLetterStore implements Closeable {
  private static final Logger LOG = LoggerFactory.getLogger(DeadLetterStore.class);
  private static final String UNPUBLISHED = "unpublished-";

  private final DeadLetterFolder folder;
  private final FolderLock lock;
  private final Journal journal;
  private final RandomAccessFile summary;
  private final ByteArrayOutputStream lines = new ByteArrayOutputStream();
  private long published;
  private @Nullable Position offered;
  private @Nullable Position flushed;

  private DeadLetterStore(DeadLetterFolder folder, FolderLock lock, Journal journal)
      throws IOException {
    this.folder = folder;
    this.lock = lock;
    this.journal = journal;
    this.published = journal.counts().total();
    JournalSummary stored = JournalSummary.read(folder);
    this.offered = stored.offered();
    this.flushed = stored.flushed();
    finishPublishing();
    this.summary = new RandomAccessFile(JournalSummary.file(folder).toFile(), "rw");
  }

  /** Empty if a run or a command is using the letters. */
  public static Optional<DeadLetterStore> tryOpen(DeadLetterFolder folder) throws IOException {
    FolderLock lock = FolderLock.tryTake(folder).orElse(null);
    if (lock == null) {
      return Optional.empty();
    }
    Journal journal = null;
    try {
      journal = new Journal(folder.own().resolve("journal"));
      return Optional.of(new DeadLetterStore(folder, lock, journal));
    } catch (IOException | RuntimeException e) {
      IOUtils.closeQuietly(journal);
      lock.close();
      throw e;
    }
  }

  /**
   * A file of letters is published if the journal has counted them, and otherwise they come again.
   */
  private void finishPublishing() throws IOException {
    try (DirectoryStream<Path> files = Files.newDirectoryStream(folder.own(), UNPUBLISHED + "*")) {
      for (Path file : files) {
        long first = Long.parseLong(file.getFileName().toString().substring(UNPUBLISHED.length()));
        if (first < published) {
          publish(file, first);
        } else {
          Files.delete(file);
        }
      }
    }
  }

  /** The numbers start again if the journal is removed, and no earlier file may be replaced. */
  private void publish(Path file, long first) throws IOException {
    long number = first;
    while (Files.exists(folder.published(number))) {
      number++;
    }
    Files.move(file, folder.published(number), StandardCopyOption.ATOMIC_MOVE);
  }

  /**
   * Must be called first, with the position that the sink itself reports. If the sink has gone on
   * without {@code dead-letter}, nothing says which letters it has newer values for.
   */
  public void resume(Optional<Position> sinkPosition) throws IOException {
    Position tracked = offered;
    if (hasWaiting()
        && sinkPosition.filter(at -> tracked == null || at.isAfter(tracked)).isPresent()) {
      LOG.warn(
          "query {}: {} dead letters in {} will not be sent again, since the sink went on without them being tracked; a resend delivers their rows",
          folder.query(),
          journal.counts().waiting(),
          folder.path());
      journal
          .waiting()
          .forEach(letter -> journal.close(letter.id(), letter.key(), Journal.Outcome.FINAL));
    }
    if (!hasWaiting()) {
      offered = sinkPosition.orElse(null);
    }
    sync();
    writeSummary();
  }

  /** What a sender of rows with these columns reports to. */
  public DeadLetters of(SinkQuery sinkQuery) {
    return new Rejections(this, sinkQuery);
  }

  /** Called before the sink is given a delta. */
  public void offer(Position at) throws IOException {
    if (offered == null || at.isAfter(offered)) {
      offered = at;
      if (hasWaiting()) {
        writeSummary();
      }
    }
  }

  /** Called once the sink has made everything up to here durable. */
  public void flushed(Position at) throws IOException {
    flushed = at;
    if (hasWaiting()) {
      writeSummary();
    }
  }

  /** A letter of a batch that is not yet durable will be tried again by the replay. */
  boolean isSettled(Letter letter) {
    return flushed != null && !letter.position().isAfter(flushed);
  }

  boolean hasWaiting() {
    return journal.counts().waiting() > 0;
  }

  DeadLetterFolder folder() {
    return folder;
  }

  Journal journal() {
    return journal;
  }

  /** Adds a line for the user, of a letter that has never been seen before. */
  void addLine(byte[] line) {
    journal.count();
    lines.writeBytes(line);
    lines.write('\n');
  }

  int unsyncedBytes() {
    return lines.size() + journal.uncommittedBytes();
  }

  void sync() throws IOException {
    if (journal.uncommittedBytes() == 0) {
      return;
    }
    if (!lock.isValid()) {
      throw new IOException("the dead-letter folder " + folder.path() + " was removed");
    }
    Path file = folder.own().resolve(UNPUBLISHED + published);
    if (lines.size() > 0) {
      try (FileOutputStream out = new FileOutputStream(file.toFile())) {
        lines.writeTo(out);
        out.getFD().sync();
      }
    }
    writeSummary();
    summary.getFD().sync();
    journal.commit();
    if (lines.size() > 0) {
      publish(file, published);
      long total = journal.counts().total();
      LOG.warn(
          "query {}: {} rejected records were written to {}",
          folder.query(),
          total - published,
          folder.path());
      published = total;
      lines.reset();
    }
  }

  private void writeSummary() throws IOException {
    summary.seek(0);
    summary.write(new JournalSummary(journal.counts(), offered, flushed).encode());
  }

  @Override
  public void close() throws IOException {
    try (lock;
        journal) {
      summary.close();
    }
  }
}
