package dev.deltagate.savepoint;

import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Reason;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import org.apache.flink.api.common.typeutils.base.array.BytePrimitiveArraySerializer;
import org.apache.flink.core.fs.FSDataInputStream;
import org.apache.flink.core.fs.Path;
import org.apache.flink.core.memory.DataInputViewStreamWrapper;
import org.apache.flink.runtime.checkpoint.OperatorState;
import org.apache.flink.runtime.checkpoint.metadata.CheckpointMetadata;
import org.apache.flink.runtime.state.OperatorStateHandle;
import org.apache.flink.runtime.state.StreamStateHandle;
import org.apache.flink.runtime.state.filesystem.FileStateHandle;
import org.apache.flink.runtime.state.memory.ByteStreamStateHandle;
import org.apache.flink.streaming.api.graph.StreamGraphHasherV2;

/**
 * A savepoint or checkpoint, read from its metadata alone: no job and no database.
 *
 * @param sizes the bytes that each operator with state holds, by its name
 * @param checksums of its files, by name; format 1 has none
 */
public record Savepoint(
    String path,
    Instant taken,
    Manifest manifest,
    List<ResultSummary> results,
    Map<String, Long> sizes,
    List<StoredFile> files,
    Map<String, Long> checksums) {

  /** The hint of each refusal of damaged state. */
  public static final String REPAIR =
      "put the state back as it was, or restore a savepoint with --from-savepoint";

  public long sizeBytes() {
    return sizes.values().stream().mapToLong(Long::longValue).sum();
  }

  /** Whether some sink has yet to take deltas that this state has made. */
  public boolean hasSpooledDeltas() {
    return results.stream().anyMatch(ResultSummary::hasSpooledDeltas);
  }

  public List<SinkSummary> sinksOf(String query) {
    return results.stream()
        .filter(result -> result.query().equals(query))
        .flatMap(result -> result.sinks().stream())
        .toList();
  }

  /** Reads the folder of a savepoint, or the metadata file in it. */
  public static Savepoint read(Path given) {
    Path folder = given.getName().equals(MetadataFile.NAME) ? given.getParent() : given;
    Path file = new Path(folder, MetadataFile.NAME);
    try {
      if (!StorageAccess.attempt(file, store -> store.exists(file))) {
        throw DeltagateException.invalid(
            folder + " is not a savepoint",
            "give a folder that holds a _metadata file; \"savepoint list\" shows them");
      }
      return read(
          folder,
          Instant.ofEpochMilli(
              StorageAccess.attempt(file, store -> store.getFileStatus(file))
                  .getModificationTime()),
          MetadataFile.read(folder));
    } catch (DeltagateException e) {
      throw e;
    } catch (IOException | RuntimeException e) {
      throw damaged(
          folder.toString(),
          Objects.requireNonNullElse(e.getMessage(), MetadataFile.NAME + " ends too soon"));
    }
  }

  /** Reads all of its files, and throws unless each is as it was written. */
  public Savepoint requireIntact() {
    for (StoredFile file : files) {
      String name = file.path().getPath();
      try {
        if (!StorageAccess.attempt(file.path(), store -> store.exists(file.path()))) {
          throw damaged(path, name + " is missing, so the state was moved, copied or damaged");
        }
        long sizeBytes =
            StorageAccess.attempt(file.path(), store -> store.getFileStatus(file.path())).getLen();
        if (sizeBytes != file.sizeBytes()) {
          throw damaged(
              path, name + " has " + sizeBytes + " bytes, and should have " + file.sizeBytes());
        }
        Long expected = checksums.get(file.path().getName());
        if (expected != null
            && !expected.equals(StorageAccess.attempt(file.path(), store -> file.checksum()))) {
          throw damaged(path, name + " does not match its checksum");
        }
      } catch (IOException e) {
        throw damaged(path, name + " cannot be read: " + Reason.of(e));
      }
    }
    return this;
  }

  private static DeltagateException damaged(String folder, String why) {
    return DeltagateException.refused(
        "cannot read the state in " + folder.replaceFirst("^file:", "") + ": " + why, REPAIR);
  }

  private static Savepoint read(Path folder, Instant taken, MetadataFile file) throws IOException {
    CheckpointMetadata metadata = file.metadata();
    List<byte[]> manifests = operatorState(metadata, Manifest.OPERATOR, Manifest.STATE);
    if (manifests.isEmpty()) {
      throw DeltagateException.invalid(
          folder + " is not a Deltagate savepoint", "give one that a Deltagate pipeline wrote");
    }
    Map<String, Long> sizes = new TreeMap<>();

    for (OperatorState operator : metadata.getOperatorStates()) {
      if (operator.getStateSize() > 0) {
        sizes.merge(operator.getOperatorUid().orElse("other"), operator.getStateSize(), Long::sum);
      }
    }
    return new Savepoint(
        folder.toString(),
        taken,
        Manifest.decode(manifests.get(0)),
        operatorState(metadata, ResultSummary.OPERATOR, ResultSummary.STATE).stream()
            .map(ResultSummary::decode)
            .sorted(Comparator.comparing(ResultSummary::query))
            .toList(),
        sizes,
        StoredFile.of(metadata, folder),
        file.checksums());
  }

  private static List<byte[]> operatorState(CheckpointMetadata metadata, String uid, String name)
      throws IOException {
    byte[] id = StreamGraphHasherV2.generateUserSpecifiedHash(uid);
    List<OperatorStateHandle> handles =
        metadata.getOperatorStates().stream()
            .filter(operator -> Arrays.equals(operator.getOperatorID().getBytes(), id))
            .flatMap(operator -> operator.getStates().stream())
            .flatMap(subtask -> subtask.getManagedOperatorState().stream())
            .toList();
    List<byte[]> elements = new ArrayList<>();
    for (OperatorStateHandle handle : handles) {
      OperatorStateHandle.StateMetaInfo state = handle.getStateNameToPartitionOffsets().get(name);
      if (state == null) {
        continue;
      }
      try (FSDataInputStream in = open(handle.getDelegateStateHandle())) {
        for (long offset : state.getOffsets()) {
          in.seek(offset);
          elements.add(
              BytePrimitiveArraySerializer.INSTANCE.deserialize(
                  new DataInputViewStreamWrapper(in)));
        }
      }
    }
    return elements;
  }

  /** A remote file is fetched first, so that an outage is not taken for bytes that are wrong. */
  private static FSDataInputStream open(StreamStateHandle handle) throws IOException {
    return handle instanceof FileStateHandle file && !StorageAccess.isLocal(file.getFilePath())
        ? new ByteStreamStateHandle(file.toString(), StoredFile.read(file.getFilePath()))
            .openInputStream()
        : handle.openInputStream();
  }
}
