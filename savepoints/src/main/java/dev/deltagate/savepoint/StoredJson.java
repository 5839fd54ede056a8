package dev.deltagate.savepoint;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.deltagate.model.codec.Checksummed;
import dev.deltagate.problem.DeltagateException;
import java.io.IOException;
import java.io.UncheckedIOException;

/** Reads and writes the versioned JSON documents in a savepoint. A checksum follows each. */
final class StoredJson {
  private static final ObjectMapper JSON = new ObjectMapper();

  private StoredJson() {}

  static <T extends Record> byte[] encode(T document) {
    try {
      return Checksummed.wrap(JSON.writeValueAsBytes(document));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  static <T extends Record> T decode(byte[] json, Class<T> type) {
    try {
      ObjectNode tree = JSON.readValue(json, ObjectNode.class);
      Migrations.upgrade(tree, type);
      if (tree.path("format").asInt() > 1) {
        Checksummed.unwrap(json, "its manifest");
      }
      return JSON.treeToValue(tree, type);
    } catch (IOException e) {
      throw DeltagateException.refused("the state's manifest is damaged", Savepoint.REPAIR);
    }
  }
}
