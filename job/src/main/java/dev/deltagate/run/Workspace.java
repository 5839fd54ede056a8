package dev.deltagate.run;

import dev.deltagate.model.value.Digest;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.savepoint.StateFolder;
import java.io.File;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.Arrays;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.flink.util.FileUtils;
import org.apache.flink.util.IOUtils;

/**
 * The local side of a pipeline's state: its lock, log, status report and scratch space. It is the
 * state folder itself, or for a remote one, a folder in the user's cache.
 */
public final class Workspace {

  private static final Set<Path> HELD = ConcurrentHashMap.newKeySet();

  private final StateFolder state;
  private final Path folder;

  /** The right to use the state. The system takes it back if the process dies. */
  public interface Lock extends AutoCloseable {
    @Override
    void close();
  }

  public Workspace(StateFolder state) {
    this.state = state;
    this.folder =
        state
            .local()
            .orElseGet(
                () ->
                    Path.of(
                        System.getProperty("user.home"),
                        ".cache",
                        "deltagate",
                        Digest.hex(state.toString())));
  }

  StateFolder state() {
    return state;
  }

  public Path log() {
    return folder.resolve("deltagate.log");
  }

  Path report() {
    return folder.resolve("deltagate.status");
  }

  /** Where a live run says at which address it serves. */
  Path serveAddress() {
    return folder.resolve("deltagate.status.address");
  }

  Path servedMark() {
    return folder.resolve("deltagate.status.served");
  }

  /** Whether the disk has no room for even a small checkpoint. */
  boolean isDiskFull() {
    return Files.isDirectory(folder) && folder.toFile().getUsableSpace() < 1 << 20;
  }

  Path scratch() {
    return folder.resolve("deltagate.tmp");
  }

  /** Takes the state, and removes what a killed run left in the scratch space. */
  public Lock lock() {
    Lock lock = tryLock().orElseThrow(this::inUse);
    FileUtils.deleteDirectoryQuietly(scratch().toFile());
    return () -> {
      FileUtils.deleteDirectoryQuietly(scratch().toFile());
      lock.close();
    };
  }

  public void requireFree() {
    if (isInUse()) {
      throw inUse();
    }
  }

  /** Looks at the lock's second byte, so that looking never keeps a run from taking the first. */
  public boolean isInUse() {
    if (HELD.contains(folder) || !Files.exists(lockFile())) {
      return HELD.contains(folder);
    }
    try (FileChannel file = FileChannel.open(lockFile(), StandardOpenOption.READ)) {
      return file.tryLock(1, 1, true) == null;
    } catch (IOException e) {
      throw unusable(e);
    }
  }

  private DeltagateException inUse() {
    return DeltagateException.refused(
        "the state in " + state + " is in use by another run",
        "stop that run first; two would deliver everything twice");
  }

  private Optional<Lock> tryLock() {
    // Closing any channel to the file would release this process's locks on it.
    if (!HELD.add(folder)) {
      return Optional.empty();
    }
    try {
      Files.createDirectories(folder);
      FileChannel file =
          FileChannel.open(lockFile(), StandardOpenOption.CREATE, StandardOpenOption.WRITE);
      Lock lock =
          () -> {
            IOUtils.closeQuietly(file);
            HELD.remove(folder);
          };
      if (file.tryLock(0, 1, false) == null) {
        lock.close();
        return Optional.empty();
      }
      file.lock(1, 1, false);
      return Optional.of(lock);
    } catch (IOException e) {
      HELD.remove(folder);
      throw unusable(e);
    }
  }

  private Path lockFile() {
    return folder.resolve("deltagate.lock");
  }

  /** Removes the workspace's own files, and the folder if nothing else is in it. */
  void remove() {
    File[] own =
        folder
            .toFile()
            .listFiles(
                (unused, name) ->
                    name.startsWith("deltagate.log")
                        || name.startsWith("deltagate.status")
                        || name.equals("deltagate.lock"));
    Arrays.stream(own == null ? new File[0] : own).forEach(File::delete);
    folder.toFile().delete();
  }

  /** Replaces a file in one step, so that a reader never sees half of it. */
  static void publish(Path file, byte[] content) throws IOException {
    Files.move(
        Files.write(file.resolveSibling(file.getFileName() + ".part"), content),
        file,
        StandardCopyOption.ATOMIC_MOVE);
  }

  DeltagateException unusable(IOException e) {
    return DeltagateException.invalid(
        "cannot use " + folder + " for state: " + e,
        "set pipeline.state to a folder that can be written");
  }
}
