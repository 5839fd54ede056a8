package dev.deltagate.sink.file;

import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.delta.Deltas;
import dev.deltagate.model.delta.Position;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.sink.RecordWriter;
import dev.deltagate.sink.ReplayFilter;
import dev.deltagate.sink.SinkQuery;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Collection;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.api.connector.sink2.CommittingSinkWriter;
import org.apache.flink.api.connector.sink2.StatefulSinkWriter;
import org.jspecify.annotations.Nullable;

/** Writes records to a hidden file, and hands it over at each checkpoint. */
final class PartWriter
    implements StatefulSinkWriter<Deltas, String>, CommittingSinkWriter<Deltas, String> {
  private static final int LONGEST_NAME = 255;

  private final Path folder;
  private final RecordWriter records;
  private final ReplayFilter filter;
  private long number;
  private @Nullable Unfinished open;

  private record Unfinished(String name, FileChannel channel, OutputStream lines) {}

  PartWriter(SinkQuery sinkQuery, String identity, Path folder, PartName restored)
      throws IOException {
    this.folder = Files.createDirectories(folder);
    this.records = new RecordWriter(sinkQuery);
    PartName published = PartName.last(folder);
    boolean ahead =
        published
            .position()
            .filter(there -> restored.position().map(there::isAfter).orElse(true))
            .isPresent();
    this.filter =
        new ReplayFilter(sinkQuery, identity, ahead ? published.position() : restored.position());
    this.number = Math.max(restored.number(), published.number());
    try (Stream<Path> files = Files.list(folder)) {
      // Files up to the restored number belong to the checkpoint, and the committer publishes them.
      for (Path file :
          files
              .filter(
                  file -> PartName.isHiddenAfter(file.getFileName().toString(), restored.number()))
              .toList()) {
        Files.delete(file);
      }
    }
  }

  @Override
  public void write(Deltas deltas, Context context) throws IOException {
    for (Delta delta : deltas.items()) {
      if (filter.admit(delta)) {
        records.writeLines(delta, file().lines);
      }
    }
  }

  private Unfinished file() throws IOException {
    if (open == null) {
      String name = PartName.hidden(++number);
      FileChannel channel =
          FileChannel.open(
              folder.resolve(name), StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE);
      open =
          new Unfinished(
              name, channel, new BufferedOutputStream(Channels.newOutputStream(channel), 1 << 16));
    }
    return open;
  }

  @Override
  public void flush(boolean endOfInput) {}

  /** Returns the hidden name and the final one, with a slash between them. */
  @Override
  public Collection<String> prepareCommit() throws IOException {
    Unfinished file = open;
    if (file == null) {
      return List.of();
    }
    String name = new PartName(number, filter.position()).toString();
    if (name.length() > LONGEST_NAME) {
      // The checkpoint holds the checksum too, so only a restore from an older savepoint lacks it.
      name = new PartName(number, filter.position().map(Position::withoutChecksum)).toString();
    }
    if (name.length() > LONGEST_NAME) {
      throw DeltagateException.invalid(
          "the file name " + name + " is too long",
          "it holds every source's name and cursor; give the sources shorter names");
    }
    file.lines.flush();
    file.channel.force(true);
    file.channel.close();
    PartCommitter.sync(folder);
    open = null;
    return List.of(file.name + "/" + name);
  }

  @Override
  public List<String> snapshotState(long checkpoint) {
    return List.of(new PartName(number, filter.position()).toString());
  }

  @Override
  public void close() throws IOException {
    if (open != null) {
      open.channel.close();
      Files.deleteIfExists(folder.resolve(open.name));
    }
  }
}
