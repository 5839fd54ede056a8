package dev.deltagate.savepoint;

import dev.deltagate.model.value.Digest;
import dev.deltagate.problem.DeltagateException;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.nio.file.Files;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.flink.core.fs.FileStatus;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.fs.Path;
import org.jspecify.annotations.Nullable;

/**
 * A pipeline's {@code state}. Each run checkpoints into a folder of its own, numbered in order,
 * since after a restore from an older savepoint Flink's checkpoint numbers go back.
 */
public final class StateFolder {
  private static final Pattern RUN = Pattern.compile("run-(\\d+)");
  private static final Pattern CHECKPOINT = Pattern.compile("chk-(\\d+)");

  private static final int LISTING_ATTEMPTS = 20;

  private static final String RECEIPT = ".receipt";

  private final Path root;

  public StateFolder(String location) {
    this.root = locate(location);
  }

  /** A URI, or a local path taken literally. */
  public static Path locate(String location) {
    return location.matches("[A-Za-z][\\w+.-]+:/.*")
        ? new Path(location)
        : new Path(
            "file", null, java.nio.file.Path.of(location).toAbsolutePath().normalize().toString());
  }

  /** The folder on this machine, unless the state is elsewhere. */
  public Optional<java.nio.file.Path> local() {
    return "file".equals(root.toUri().getScheme())
        ? Optional.of(java.nio.file.Path.of(root.toUri().getPath()))
        : Optional.empty();
  }

  /** Throws if the state is remote and cannot be reached, saying why. */
  public void requireReachable() {
    if (local().isEmpty()) {
      var unused = list(receipts());
    }
  }

  public Path savepoints() {
    return new Path(root, "savepoints");
  }

  /** Where a sink that stores no position has its receipt. */
  public Path receipt(String sink) {
    return new Path(receipts(), Digest.hex(sink) + RECEIPT);
  }

  private Path receipts() {
    return new Path(root, "receipts");
  }

  private Path checkpoints() {
    return new Path(root, "checkpoints");
  }

  /** Where a run that starts now writes its checkpoints. */
  public Path nextRun() {
    long last =
        numbered(checkpoints(), RUN).stream().findFirst().map(run -> number(run, RUN)).orElse(0L);
    return new Path(checkpoints(), String.format(Locale.ROOT, "run-%06d", last + 1));
  }

  /** The checkpoint from which a run resumes. A running job may replace it while it is read. */
  public Optional<Savepoint> latest() {
    return latest(savepoint -> savepoint);
  }

  /** As {@link #latest()}, once all of its files have proved whole. */
  public Optional<Savepoint> latestIntact() {
    return latest(Savepoint::requireIntact);
  }

  private Optional<Savepoint> latest(UnaryOperator<Savepoint> test) {
    for (Optional<Path> found = findLatest(); found.isPresent(); ) {
      try {
        return Optional.of(test.apply(Savepoint.read(found.get())));
      } catch (DeltagateException e) {
        Optional<Path> again = findLatest();
        if (again.equals(found)) {
          throw e;
        }
        found = again;
      }
    }
    return Optional.empty();
  }

  /** Where {@link #latest()} is, without reading it. */
  public Optional<Path> findLatest() {
    for (Path run : numbered(checkpoints(), RUN)) {
      // A running job may replace its only complete checkpoint while the folder is listed, so try
      // twice.
      Optional<Path> found = latestIn(run).or(() -> latestIn(run));
      if (found.isPresent()) {
        return found;
      }
    }
    return Optional.empty();
  }

  /** A bounded run on a cluster ends in a savepoint, which has a run's folder to itself. */
  private Optional<Path> latestIn(Path run) {
    return Stream.concat(
            numbered(run, CHECKPOINT).stream(), list(run).stream().filter(StateFolder::isSavepoint))
        .filter(this::isComplete)
        .findFirst();
  }

  /** Whether a folder holds all of its files itself, unlike a checkpoint. */
  public static boolean isSavepoint(Path folder) {
    return folder.getName().startsWith("savepoint-");
  }

  /** The savepoints that were taken into this folder, oldest first. */
  public List<Savepoint> listSavepoints() {
    return list(savepoints()).stream()
        .filter(this::isComplete)
        .map(Savepoint::read)
        .sorted(Comparator.comparing(Savepoint::taken))
        .toList();
  }

  /**
   * Prepares to resume from a checkpoint, and removes what killed and earlier runs left. Nothing
   * else may be using the state.
   */
  public void claim(Savepoint kept) {
    Set<String> shared =
        kept.files().stream()
            .filter(StoredFile::isShared)
            .map(StoredFile::path)
            .map(this::requireOwn)
            .collect(Collectors.toSet());
    for (Path run : numbered(checkpoints(), RUN)) {
      boolean needed = false;
      for (Path entry : list(run)) {
        if (entry.getName().equals("shared")) {
          list(entry).stream()
              .filter(file -> !shared.contains(file.getName()))
              .forEach(this::delete);
          needed |= !list(entry).isEmpty();
        } else if (entry.toUri().getPath().equals(new Path(kept.path()).toUri().getPath())) {
          needed = true;
        } else {
          delete(entry);
        }
      }
      if (!needed) {
        delete(run);
      }
    }
  }

  /** Flink names shared files by absolute path, and deletes them there. Returns the file's name. */
  private String requireOwn(Path file) {
    Path run = file.getParent().getParent();
    Path here = new Path(checkpoints(), run.getName() + "/shared/" + file.getName());
    boolean same =
        attempt(
            files ->
                files.exists(here)
                    && (local().isEmpty()
                        ? here.equals(file)
                        : files.exists(file)
                            && Files.isSameFile(
                                java.nio.file.Path.of(here.toUri().getPath()),
                                java.nio.file.Path.of(file.toUri().getPath()))));
    if (!same) {
      throw DeltagateException.refused(
          "the state in "
              + this
              + " needs "
              + file.getPath()
              + ", so it was moved, copied or damaged",
          "put it back at "
              + run.getParent().getParent().getPath()
              + "; to move state, take a savepoint and use --from-savepoint");
    }
    return file.getName();
  }

  /** Removes a run's checkpoints, so that the next resumes from the one before. */
  public void discard(Path run) {
    delete(run);
  }

  /** Removes the checkpoints and savepoints, and nothing else. Returns whether there were any. */
  public boolean remove() {
    boolean any = !list(checkpoints()).isEmpty() || !list(savepoints()).isEmpty();
    numbered(checkpoints(), RUN).forEach(this::delete);
    list(receipts()).stream()
        .filter(file -> file.getName().endsWith(RECEIPT))
        .forEach(this::delete);
    list(savepoints()).stream().filter(StateFolder::isSavepoint).forEach(this::delete);
    Stream.of(checkpoints(), savepoints(), receipts())
        .filter(folder -> list(folder).isEmpty())
        .forEach(this::delete);
    return any;
  }

  private boolean isComplete(Path folder) {
    return attempt(files -> files.exists(new Path(folder, MetadataFile.NAME)));
  }

  /** The entries that match, highest number first. */
  private List<Path> numbered(Path folder, Pattern pattern) {
    return list(folder).stream()
        .filter(entry -> pattern.matcher(entry.getName()).matches())
        .sorted(Comparator.comparingLong(entry -> -number(entry, pattern)))
        .toList();
  }

  private static long number(Path entry, Pattern pattern) {
    return Long.parseLong(pattern.matcher(entry.getName()).replaceFirst("$1"));
  }

  private List<Path> list(Path folder) {
    return attempt(
        files -> {
          FileStatus[] entries = entries(files, folder);
          if (entries == null && files.exists(folder)) {
            throw new IOException(folder.getPath() + " cannot be listed");
          }
          return entries == null
              ? List.of()
              : Arrays.stream(entries)
                  .map(entry -> new Path(folder, entry.getPath().getName()))
                  .toList();
        });
  }

  /** A running job may delete an old checkpoint in the middle of a listing. */
  private static FileStatus @Nullable [] entries(FileSystem files, Path folder) throws IOException {
    for (int attempt = 1; ; attempt++) {
      try {
        return files.exists(folder) ? files.listStatus(folder) : new FileStatus[0];
      } catch (FileNotFoundException e) {
        if (attempt == LISTING_ATTEMPTS) {
          throw e;
        }
      }
    }
  }

  /**
   * On S3, Flink's Presto plugin takes a folder that has a marker object for a file, and would
   * delete only the marker. A listing tells the two apart, so remote folders are emptied first.
   */
  private void delete(Path entry) {
    attempt(
        files -> {
          if (local().isEmpty()) {
            empty(files, entry);
          }
          return files.delete(entry, true);
        });
  }

  private static void empty(FileSystem files, Path folder) throws IOException {
    for (FileStatus entry : Objects.requireNonNullElse(entries(files, folder), new FileStatus[0])) {
      if (entry.isDir()) {
        empty(files, entry.getPath());
        files.delete(entry.getPath(), true);
      } else if (!files.delete(entry.getPath(), false) && files.exists(entry.getPath())) {
        throw new IOException(entry.getPath() + " cannot be deleted");
      }
    }
  }

  private <T> T attempt(StorageAccess.Work<T> work) {
    try {
      return StorageAccess.attempt(root, work);
    } catch (IOException e) {
      throw DeltagateException.invalid(
          "cannot use the state in " + this + ": " + StorageAccess.firstLine(e),
          "give a folder that can be read and written");
    }
  }

  @Override
  public String toString() {
    return local().map(java.nio.file.Path::toString).orElse(root.toString());
  }
}
