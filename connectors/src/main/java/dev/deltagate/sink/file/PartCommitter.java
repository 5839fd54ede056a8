package dev.deltagate.sink.file;

import dev.deltagate.model.delta.Position;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.sink.SinkQuery;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.Collection;
import java.util.Optional;
import org.apache.flink.api.connector.sink2.Committer;

/** Gives files their final names once their checkpoint is complete. It can be repeated. */
final class PartCommitter implements Committer<String> {
  private final Path folder;

  private final SinkQuery sinkQuery;

  PartCommitter(Path folder, SinkQuery sinkQuery) {
    this.sinkQuery = sinkQuery;
    this.folder = folder;
  }

  @Override
  public void commit(Collection<CommitRequest<String>> requests) throws IOException {
    for (CommitRequest<String> request : requests) {
      publish(request.getCommittable());
    }
  }

  void publish(String hiddenAndFinalName) throws IOException {
    String[] names = hiddenAndFinalName.split("/", 2);
    Path hidden = folder.resolve(names[0]);
    if (Files.exists(hidden)) {
      Files.move(hidden, folder.resolve(names[1]), StandardCopyOption.ATOMIC_MOVE);
      sync(folder);
    } else {
      requirePublished(PartName.parse(names[1]).orElseThrow());
    }
  }

  /**
   * A published file may be gone because a consumer deleted it. But consumers delete the oldest
   * first, so if an earlier file is still there and no later one is, this one was lost.
   */
  private void requirePublished(PartName part) throws IOException {
    Optional<Position> there = PartName.last(folder).position();
    if (there.isPresent()
        && part.position()
            .filter(wanted -> wanted.isAfter(there.get()) && !sinkQuery.resendCovers(wanted))
            .isPresent()) {
      throw DeltagateException.refused(
          folder
              + " ends at "
              + there.get().cursors()
              + ", but the state has written it up to "
              + part.position().orElseThrow().cursors(),
          "put the later files back, or " + sinkQuery.resendHint());
    }
  }

  static void sync(Path folder) throws IOException {
    try (FileChannel entries = FileChannel.open(folder, StandardOpenOption.READ)) {
      entries.force(true);
    }
  }

  @Override
  public void close() {}
}
