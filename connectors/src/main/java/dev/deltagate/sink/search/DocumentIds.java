package dev.deltagate.sink.search;

import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.model.value.Row;
import dev.deltagate.sink.KeyJson;
import java.nio.charset.StandardCharsets;
import java.util.Base64;
import java.util.function.Predicate;
import org.apache.commons.codec.digest.DigestUtils;

/**
 * Makes a document's id from its row's key. A key of one column is its own id, if the engine allows
 * that and it does not start with an underscore. All other ids do start with one, so no two keys
 * share an id.
 */
final class DocumentIds {
  /** OpenSearch allows 512, and Meilisearch 511. */
  private static final int MAX_BYTES = 511;

  private DocumentIds() {}

  static String of(ResultSchema schema, Row row, Predicate<String> allowed) {
    String text = schema.key().size() == 1 ? KeyJson.text(schema, row, schema.key().get(0)) : null;
    if (text != null
        && !text.isEmpty()
        && text.charAt(0) != '_'
        && text.getBytes(StandardCharsets.UTF_8).length <= MAX_BYTES
        && allowed.test(text)) {
      return text;
    }
    byte[] json = KeyJson.of(schema, row).getBytes(StandardCharsets.UTF_8);
    // The base64 of a JSON array starts with a W, so it cannot be taken for a hash.
    String encoded = "_" + Base64.getUrlEncoder().withoutPadding().encodeToString(json);
    return encoded.length() <= MAX_BYTES ? encoded : "__" + DigestUtils.sha256Hex(json);
  }
}
