package dev.deltagate.savepoint;

import dev.deltagate.problem.DeltagateException;
import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import org.apache.flink.api.common.typeutils.base.array.BytePrimitiveArraySerializer;
import org.apache.flink.core.fs.FSDataInputStream;
import org.apache.flink.core.fs.Path;
import org.apache.flink.core.memory.DataInputViewStreamWrapper;
import org.apache.flink.runtime.checkpoint.Checkpoints;
import org.apache.flink.runtime.checkpoint.OperatorState;
import org.apache.flink.runtime.checkpoint.OperatorSubtaskState;
import org.apache.flink.runtime.checkpoint.metadata.CheckpointMetadata;
import org.apache.flink.runtime.state.IncrementalRemoteKeyedStateHandle;
import org.apache.flink.runtime.state.KeyedStateHandle;
import org.apache.flink.runtime.state.OperatorStateHandle;
import org.apache.flink.runtime.state.StreamStateHandle;
import org.apache.flink.runtime.state.filesystem.FileStateHandle;
import org.apache.flink.streaming.api.graph.StreamGraphHasherV2;

/**
 * A savepoint or checkpoint, read from its metadata alone: no job and no database.
 *
 * @param sizes the bytes that each operator with state holds, by its name
 * @param sharedFiles its files in the folders that checkpoints share
 */
public record Savepoint(
    String path,
    Instant taken,
    Manifest manifest,
    List<ResultSummary> results,
    Map<String, Long> sizes,
    Set<Path> sharedFiles) {

  static final String METADATA = "_metadata";

  public long sizeBytes() {
    return sizes.values().stream().mapToLong(Long::longValue).sum();
  }

  /** Reads the folder of a savepoint, or the metadata file in it. */
  public static Savepoint read(Path given) {
    Path folder = given.getName().equals(METADATA) ? given.getParent() : given;
    Path file = new Path(folder, METADATA);
    try {
      if (!file.getFileSystem().exists(file)) {
        throw DeltagateException.invalid(
            folder + " is not a savepoint",
            "give a folder that holds a _metadata file; \"savepoint list\" shows them");
      }
      try (DataInputStream in =
          new DataInputStream(new BufferedInputStream(file.getFileSystem().open(file)))) {
        CheckpointMetadata metadata =
            Checkpoints.loadCheckpointMetadata(
                in, Savepoint.class.getClassLoader(), folder.toString());
        return read(
            folder,
            Instant.ofEpochMilli(file.getFileSystem().getFileStatus(file).getModificationTime()),
            metadata);
      }
    } catch (IOException | IllegalArgumentException | IllegalStateException e) {
      throw DeltagateException.refused(
          "cannot read the state in "
              + folder
              + ": "
              + Objects.requireNonNullElse(e.getMessage(), "it ends too soon"),
          "restore it from a backup, or use an earlier savepoint with --from-savepoint");
    }
  }

  private static Savepoint read(Path folder, Instant taken, CheckpointMetadata metadata)
      throws IOException {
    List<byte[]> manifests = operatorState(metadata, Manifest.OPERATOR, Manifest.STATE);
    if (manifests.isEmpty()) {
      throw DeltagateException.invalid(
          folder + " is not a Deltagate savepoint", "give one that a Deltagate pipeline wrote");
    }
    Map<String, Long> sizes = new TreeMap<>();
    Set<Path> sharedFiles = new HashSet<>();
    for (OperatorState operator : metadata.getOperatorStates()) {
      if (operator.getStateSize() > 0) {
        sizes.merge(operator.getOperatorUid().orElse("other"), operator.getStateSize(), Long::sum);
      }
      operator.getStates().forEach(subtask -> addSharedFiles(subtask, sharedFiles));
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
        sharedFiles);
  }

  /**
   * Flink puts a checkpoint's private files, such as RocksDB's manifest, in the shared folder too.
   */
  private static void addSharedFiles(OperatorSubtaskState subtask, Set<Path> paths) {
    for (KeyedStateHandle keyed : subtask.getManagedKeyedState()) {
      if (keyed instanceof IncrementalRemoteKeyedStateHandle incremental) {
        List<StreamStateHandle> handles =
            new ArrayList<>(List.of(incremental.getMetaDataStateHandle()));
        incremental.getSharedState().forEach(file -> handles.add(file.getHandle()));
        incremental.getPrivateState().forEach(file -> handles.add(file.getHandle()));
        for (StreamStateHandle handle : handles) {
          if (handle instanceof FileStateHandle file
              && file.getFilePath().getParent().getName().equals("shared")) {
            paths.add(file.getFilePath());
          }
        }
      }
    }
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
      try (FSDataInputStream in = handle.openInputStream()) {
        for (long offset : state == null ? new long[0] : state.getOffsets()) {
          in.seek(offset);
          elements.add(
              BytePrimitiveArraySerializer.INSTANCE.deserialize(
                  new DataInputViewStreamWrapper(in)));
        }
      }
    }
    return elements;
  }
}
