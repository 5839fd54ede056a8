package dev.deltagate.savepoint;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import java.util.zip.CRC32C;
import java.util.zip.CheckedInputStream;
import org.apache.flink.core.fs.Path;
import org.apache.flink.runtime.checkpoint.OperatorState;
import org.apache.flink.runtime.checkpoint.OperatorSubtaskState;
import org.apache.flink.runtime.checkpoint.metadata.CheckpointMetadata;
import org.apache.flink.runtime.state.IncrementalRemoteKeyedStateHandle;
import org.apache.flink.runtime.state.KeyGroupsStateHandle;
import org.apache.flink.runtime.state.KeyedStateHandle;
import org.apache.flink.runtime.state.StreamStateHandle;
import org.apache.flink.runtime.state.filesystem.FileStateHandle;
import org.apache.flink.runtime.state.filesystem.RelativeFileStateHandle;
import org.apache.flink.util.IOUtils;

/**
 * A file that a checkpoint or savepoint needs besides its metadata.
 *
 * @param checksItself whether it is a RocksDB table, each of whose blocks has a checksum
 */
public record StoredFile(Path path, long sizeBytes, boolean checksItself) {

  /** The whole of a small file. */
  static byte[] read(Path file) throws IOException {
    return StorageAccess.attempt(
        file,
        files -> {
          // Opening asks S3 nothing, and a failed read would not say that the file is missing.
          if (!files.exists(file)) {
            throw new FileNotFoundException(file.getPath() + " is missing");
          }
          try (InputStream in = files.open(file)) {
            return in.readAllBytes();
          }
        });
  }

  /** Whether it is in a folder that checkpoints share. Flink puts some private files there too. */
  boolean isShared() {
    return path.getParent().getName().equals("shared");
  }

  long checksum() throws IOException {
    try (CheckedInputStream in =
        new CheckedInputStream(path.getFileSystem().open(path), new CRC32C())) {
      IOUtils.copyBytes(in, OutputStream.nullOutputStream(), 1 << 18, false);
      return in.getChecksum().getValue();
    }
  }

  /** The files of the metadata in {@code folder}. Smaller state is within the metadata itself. */
  static List<StoredFile> of(CheckpointMetadata metadata, Path folder) {
    List<StreamStateHandle> handles = new ArrayList<>();
    Set<StreamStateHandle> tables = new HashSet<>();
    for (OperatorState operator : metadata.getOperatorStates()) {
      for (OperatorSubtaskState subtask : operator.getStates()) {
        subtask
            .getManagedOperatorState()
            .forEach(state -> handles.add(state.getDelegateStateHandle()));
        subtask.getManagedKeyedState().forEach(state -> addKeyed(state, handles, tables));
      }
    }
    List<StoredFile> files = new ArrayList<>();
    for (StreamStateHandle handle : handles) {
      if (handle instanceof FileStateHandle file) {
        Path path =
            file instanceof RelativeFileStateHandle own
                ? new Path(folder, own.getRelativePath())
                : file.getFilePath();
        files.add(new StoredFile(path, file.getStateSize(), tables.contains(file)));
      }
    }
    return files;
  }

  private static void addKeyed(
      KeyedStateHandle state, List<StreamStateHandle> handles, Set<StreamStateHandle> tables) {
    if (state instanceof IncrementalRemoteKeyedStateHandle incremental) {
      handles.add(incremental.getMetaDataStateHandle());
      incremental.getSharedState().forEach(file -> handles.add(file.getHandle()));
      incremental.getPrivateState().forEach(file -> handles.add(file.getHandle()));
      Stream.concat(incremental.getSharedState().stream(), incremental.getPrivateState().stream())
          .filter(file -> file.getLocalPath().endsWith(".sst"))
          .forEach(file -> tables.add(file.getHandle()));
    } else if (state instanceof KeyGroupsStateHandle canonical) {
      handles.add(canonical.getDelegateStateHandle());
    }
  }
}
