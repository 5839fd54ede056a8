package dev.deltagate.sink.deadletter;

import java.io.Closeable;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.commons.io.IOUtils;

/** The right to use a sink's journal. The system takes it back if the process dies. */
final class FolderLock implements Closeable {
  /** Closing any channel to a file would release this process's lock on it. */
  private static final Set<Path> HELD = ConcurrentHashMap.newKeySet();

  private final Path file;
  private final FileChannel channel;

  private FolderLock(Path file, FileChannel channel) {
    this.file = file;
    this.channel = channel;
  }

  static Optional<FolderLock> tryTake(DeadLetterFolder folder) throws IOException {
    Path file = Files.createDirectories(folder.own()).toRealPath().resolve("lock");
    if (!HELD.add(file)) {
      return Optional.empty();
    }
    FileChannel channel = null;
    boolean taken = false;
    try {
      channel = FileChannel.open(file, StandardOpenOption.CREATE, StandardOpenOption.WRITE);
      taken = channel.tryLock() != null;
      return taken ? Optional.of(new FolderLock(file, channel)) : Optional.empty();
    } catch (OverlappingFileLockException heldByAnotherJob) {
      return Optional.empty();
    } finally {
      if (!taken) {
        IOUtils.closeQuietly(channel);
        HELD.remove(file);
      }
    }
  }

  /** False if the folder has been removed since. */
  boolean isValid() {
    return Files.exists(file);
  }

  @Override
  public void close() {
    IOUtils.closeQuietly(channel);
    HELD.remove(file);
  }
}
