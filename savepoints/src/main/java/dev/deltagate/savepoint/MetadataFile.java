package dev.deltagate.savepoint;

import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.codec.Codec;
import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.zip.CRC32C;
import org.apache.flink.core.fs.Path;
import org.apache.flink.runtime.checkpoint.Checkpoints;
import org.apache.flink.runtime.checkpoint.metadata.CheckpointMetadata;

/**
 * A {@code _metadata} file: Flink's metadata, then a trailer that Flink does not read. The trailer
 * has the checksums of the other files by name, its own length, a checksum of all before that, and
 * a mark. Format 1 has no trailer, nor has the state of a user's own job.
 */
record MetadataFile(CheckpointMetadata metadata, Map<String, Long> checksums) {
  static final String NAME = "_metadata";

  private static final long MARK = 0x64656C7461676174L;
  private static final int FOOTER_BYTES = 2 * Integer.BYTES + Long.BYTES;

  /** What follows Flink's {@code body}. */
  static byte[] trailer(byte[] body, Map<String, Long> checksums) {
    ByteWriter list = new ByteWriter();
    Codec.writeList(
        List.copyOf(checksums.entrySet()),
        list,
        (file, out) -> out.writeString(file.getKey()).writeUnsigned(file.getValue()));
    ByteBuffer trailer =
        ByteBuffer.allocate(list.size() + FOOTER_BYTES).put(list.toArray()).putInt(list.size());
    CRC32C all = new CRC32C();
    all.update(body);
    all.update(trailer.array(), 0, trailer.position());
    return trailer.putInt((int) all.getValue()).putLong(MARK).array();
  }

  /** Throws unless the file is whole. */
  static MetadataFile read(Path folder) throws IOException {
    Path path = new Path(folder, NAME);
    byte[] bytes = StoredFile.read(path);
    ByteBuffer file = ByteBuffer.wrap(bytes);
    int footer = bytes.length - FOOTER_BYTES;
    if (footer < 0 || file.getLong(bytes.length - Long.BYTES) != MARK) {
      return new MetadataFile(parse(bytes, bytes.length, path.toString()), Map.of());
    }
    CRC32C all = new CRC32C();
    all.update(bytes, 0, footer + Integer.BYTES);
    if ((int) all.getValue() != file.getInt(footer + Integer.BYTES)) {
      throw new IOException(NAME + " does not match its checksum");
    }
    int bodyBytes = footer - file.getInt(footer);
    Map<String, Long> checksums = new HashMap<>();
    Codec.readList(
            new ByteReader(bytes, bodyBytes), in -> Map.entry(in.readString(), in.readUnsigned()))
        .forEach(entry -> checksums.put(entry.getKey(), entry.getValue()));
    return new MetadataFile(parse(bytes, bodyBytes, path.toString()), checksums);
  }

  /**
   * Flink finds a checkpoint's own files beside the file {@code pointer}, which must exist. It also
   * takes a folder, but on S3 it can mistake that for a file, and then looks one level too high.
   */
  static CheckpointMetadata parse(byte[] bytes, int length, String pointer) throws IOException {
    DataInputStream in = new DataInputStream(new ByteArrayInputStream(bytes, 0, length));
    CheckpointMetadata metadata =
        Checkpoints.loadCheckpointMetadata(in, MetadataFile.class.getClassLoader(), pointer);
    if (in.available() > 0) {
      throw new IOException(NAME + " has lost its checksum");
    }
    return metadata;
  }
}
