package dev.deltagate.savepoint;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.deltagate.problem.DeltagateException;
import java.io.IOException;
import java.io.UncheckedIOException;

/** Reads and writes the versioned JSON documents in a savepoint. */
final class StoredJson {
  private static final ObjectMapper JSON = new ObjectMapper();

  private StoredJson() {}

  static <T extends Record> byte[] encode(T document) {
    try {
      return JSON.writeValueAsBytes(document);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  static <T extends Record> T decode(byte[] json, Class<T> type) {
    try {
      JsonNode tree = JSON.readTree(json);
      int format = tree.path("format").asInt();
      if (format != Manifest.FORMAT) {
        throw DeltagateException.refused(
            "the state has format "
                + format
                + ", and this Deltagate reads format "
                + Manifest.FORMAT,
            "run the release that wrote it, or a later one");
      }
      return JSON.treeToValue(tree, type);
    } catch (IOException e) {
      throw DeltagateException.refused(
          "the state's manifest is damaged", "restore an earlier savepoint with --from-savepoint");
    }
  }
}
