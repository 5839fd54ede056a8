package dev.deltagate.savepoint;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.util.HashMap;
import java.util.Map;
import org.apache.flink.api.common.JobID;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.fs.Path;
import org.apache.flink.runtime.state.CheckpointMetadataOutputStream;
import org.apache.flink.runtime.state.CheckpointStorage;
import org.apache.flink.runtime.state.CheckpointStorageAccess;
import org.apache.flink.runtime.state.CheckpointStorageFactory;
import org.apache.flink.runtime.state.CheckpointStorageLocation;
import org.apache.flink.runtime.state.CompletedCheckpointStorageLocation;
import org.apache.flink.runtime.state.filesystem.FileStateHandle;
import org.apache.flink.runtime.state.filesystem.FsCheckpointStorageAccess;
import org.apache.flink.runtime.state.filesystem.FsCheckpointStorageLocation;
import org.apache.flink.runtime.state.filesystem.FsCompletedCheckpointStorageLocation;
import org.apache.flink.runtime.state.storage.FileSystemCheckpointStorage;

/**
 * Flink's file system storage, with checksums. Flink has none of its own, and one flipped bit in a
 * source's position loses transactions without a word.
 */
public final class ChecksummedStorage implements CheckpointStorageFactory<CheckpointStorage> {
  /** A larger remote file that checks itself is not worth a download. */
  private static final long LARGEST_REMOTE_BYTES = 4 << 20;

  @Override
  public CheckpointStorage createFromConfig(ReadableConfig config, ClassLoader loader) {
    return new Storage(FileSystemCheckpointStorage.createFromConfig(config, loader));
  }

  private record Storage(FileSystemCheckpointStorage plain) implements CheckpointStorage {
    @Override
    public CompletedCheckpointStorageLocation resolveCheckpoint(String pointer) throws IOException {
      return plain.resolveCheckpoint(pointer);
    }

    @Override
    public CheckpointStorageAccess createCheckpointStorage(JobID job) throws IOException {
      return new Access(
          plain,
          ((FsCheckpointStorageAccess) plain.createCheckpointStorage(job))
              .getCheckpointsDirectory(),
          job);
    }
  }

  private static final class Access extends FsCheckpointStorageAccess {
    /** The last checkpoint's checksums, so that a shared file is read only once. */
    private volatile Map<String, Long> known = Map.of();

    Access(FileSystemCheckpointStorage plain, Path checkpoints, JobID job) throws IOException {
      super(
          checkpoints,
          plain.getSavepointPath(),
          false,
          job,
          plain.getMinFileSizeThreshold(),
          plain.getWriteBufferSize());
    }

    /** Flink calls this for the savepoint from which a job starts, on a cluster too. */
    @Override
    public CompletedCheckpointStorageLocation resolveCheckpoint(String pointer) throws IOException {
      Savepoint savepoint = Savepoint.read(new Path(pointer)).requireIntact();
      known = savepoint.checksums();
      // Flink would point at the folder, which on S3 it can mistake for a file.
      Path metadata = new Path(savepoint.path(), MetadataFile.NAME);
      FileSystem files = metadata.getFileSystem();
      Path qualified = metadata.makeQualified(files);
      return new FsCompletedCheckpointStorageLocation(
          files,
          qualified.getParent(),
          new FileStateHandle(qualified, files.getFileStatus(qualified).getLen()),
          qualified.toString());
    }

    @Override
    public CheckpointStorageLocation initializeLocationForCheckpoint(long checkpoint)
        throws IOException {
      return new Location(
          fileSystem,
          (FsCheckpointStorageLocation) super.initializeLocationForCheckpoint(checkpoint));
    }

    @Override
    protected CheckpointStorageLocation createSavepointLocation(FileSystem files, Path folder) {
      return new Location(
          files, (FsCheckpointStorageLocation) super.createSavepointLocation(files, folder));
    }

    private byte[] trailer(byte[] body, Path folder) throws IOException {
      // The metadata is not in its folder yet, and Flink parses none without a file to point at.
      java.nio.file.Path pointer = Files.createTempFile("deltagate-metadata-", "");
      try {
        Map<String, Long> checksums = new HashMap<>();
        for (StoredFile file :
            StoredFile.of(
                MetadataFile.parse(body, body.length, pointer.toUri().toString()), folder)) {
          Long checksum = known.get(file.path().getName());
          if (checksum != null
              || !file.checksItself()
              || file.sizeBytes() <= LARGEST_REMOTE_BYTES
              || !file.path().getFileSystem().isDistributedFS()) {
            checksums.put(file.path().getName(), checksum != null ? checksum : file.checksum());
          }
        }
        known = StateFolder.isSavepoint(folder) ? known : checksums;
        return MetadataFile.trailer(body, checksums);
      } finally {
        Files.delete(pointer);
      }
    }

    private final class Location extends FsCheckpointStorageLocation {
      Location(FileSystem files, FsCheckpointStorageLocation plain) {
        super(
            files,
            plain.getCheckpointDirectory(),
            plain.getSharedStateDirectory(),
            plain.getTaskOwnedStateDirectory(),
            plain.getLocationReference(),
            Access.this.fileSizeThreshold,
            Access.this.writeBufferSize);
      }

      @Override
      public CheckpointMetadataOutputStream createMetadataOutputStream() throws IOException {
        ByteArrayOutputStream body = new ByteArrayOutputStream();
        return new CheckpointMetadataOutputStream() {
          @Override
          public void write(int value) {
            body.write(value);
          }

          @Override
          public void write(byte[] bytes, int offset, int length) {
            body.write(bytes, offset, length);
          }

          @Override
          public long getPos() {
            return body.size();
          }

          @Override
          public void flush() {}

          @Override
          public void sync() {}

          @Override
          public CompletedCheckpointStorageLocation closeAndFinalizeCheckpoint()
              throws IOException {
            byte[] bytes = body.toByteArray();
            byte[] trailer = trailer(bytes, getCheckpointDirectory());
            // On S3, a stream that is given up still makes its object for a moment. So it is
            // opened only now, when the other files have been read.
            try (CheckpointMetadataOutputStream file =
                Location.super.createMetadataOutputStream()) {
              file.write(bytes);
              file.write(trailer);
              return file.closeAndFinalizeCheckpoint();
            }
          }

          @Override
          public void close() {}
        };
      }
    }
  }
}
