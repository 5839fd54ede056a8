package dev.deltagate.sink.file;

import dev.deltagate.model.codec.Checksummed;
import dev.deltagate.model.delta.Deltas;
import dev.deltagate.model.delta.Position;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Problem;
import dev.deltagate.settings.Settings;
import dev.deltagate.sink.OperatorSink;
import dev.deltagate.sink.SinkQuery;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import org.apache.flink.api.connector.sink2.Committer;
import org.apache.flink.api.connector.sink2.CommitterInitContext;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.StatefulSinkWriter;
import org.apache.flink.api.connector.sink2.SupportsCommitter;
import org.apache.flink.api.connector.sink2.SupportsWriterState;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.core.io.SimpleVersionedSerializer;

/** A folder of JSON Lines files, exactly once. */
public record FileSink(String folder) implements OperatorSink {
  public static FileSink from(Settings settings) {
    if (settings.allow("path").requiredText("path").matches("\\w+://.*")) {
      throw settings.error(
          "path",
          "is a URI",
          "the file sink needs atomic renames: give a local folder or a mounted volume");
    }
    return new FileSink(settings.path("path").orElseThrow().toString());
  }

  @Override
  public String identity() {
    return "file " + folder;
  }

  @Override
  public boolean sharesThread() {
    return true;
  }

  @Override
  public List<Problem> check(SinkQuery sinkQuery) {
    Path existing = Path.of(folder);
    while (!Files.exists(existing) && existing.getParent() != null) {
      existing = existing.getParent();
    }
    return Files.isDirectory(existing) && Files.isWritable(existing)
        ? List.of()
        : List.of(
            Problem.of(
                existing + " is not a folder that can be written",
                "give the path of a folder, which is made if it is missing"));
  }

  @Override
  public Optional<Position> position(SinkQuery sinkQuery) {
    try {
      return PartName.last(Path.of(folder)).position();
    } catch (IOException e) {
      throw DeltagateException.invalid("cannot list " + folder, "make the folder readable");
    }
  }

  @Override
  public Sink<Deltas> create(SinkQuery sinkQuery) {
    return new Parts(this, sinkQuery);
  }

  private record Parts(FileSink spec, SinkQuery sinkQuery)
      implements Sink<Deltas>, SupportsWriterState<Deltas, String>, SupportsCommitter<String> {
    @Override
    public SinkWriter<Deltas> createWriter(WriterInitContext context) throws IOException {
      return restoreWriter(context, List.of());
    }

    @Override
    public StatefulSinkWriter<Deltas, String> restoreWriter(
        WriterInitContext context, Collection<String> state) throws IOException {
      PartName restored = state.stream().findAny().flatMap(PartName::parse).orElse(PartName.NONE);
      return new PartWriter(sinkQuery, spec.identity(), Path.of(spec.folder), restored);
    }

    @Override
    public Committer<String> createCommitter(CommitterInitContext context) {
      return new PartCommitter(Path.of(spec.folder), sinkQuery);
    }

    @Override
    public SimpleVersionedSerializer<String> getWriterStateSerializer() {
      return new Names();
    }

    @Override
    public SimpleVersionedSerializer<String> getCommittableSerializer() {
      return new Names();
    }
  }

  private static final class Names implements SimpleVersionedSerializer<String> {
    @Override
    public int getVersion() {
      return 2;
    }

    @Override
    public byte[] serialize(String name) {
      return Checksummed.wrap(name.getBytes(StandardCharsets.UTF_8));
    }

    @Override
    public String deserialize(int version, byte[] bytes) {
      return new String(
          version == 1 ? bytes : Checksummed.unwrap(bytes, "a file's name"),
          StandardCharsets.UTF_8);
    }
  }
}
