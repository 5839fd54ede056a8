package dev.deltagate.sink.webhook;

import dev.deltagate.settings.Secret;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.StringJoiner;
import javax.crypto.Mac;
import org.apache.commons.codec.digest.HmacAlgorithms;
import org.apache.commons.codec.digest.HmacUtils;
import org.jspecify.annotations.Nullable;

/** Signs requests as Standard Webhooks specifies for a shared secret. */
final class Signer {
  private final List<byte[]> keys;

  private Signer(List<byte[]> keys) {
    this.keys = keys;
  }

  /**
   * Throws {@link IllegalArgumentException} unless each key is base64, with or without its prefix.
   */
  static Signer of(@Nullable Secret secrets) {
    List<byte[]> keys = new ArrayList<>();
    for (String secret :
        secrets == null ? new String[0] : secrets.reveal().strip().split("\\s+", -1)) {
      byte[] key = Base64.getDecoder().decode(secret.replaceFirst("^whsec_", ""));
      if (key.length == 0) {
        throw new IllegalArgumentException("a key is empty");
      }
      keys.add(key);
    }
    return new Signer(keys);
  }

  /** The value of {@code webhook-signature}; empty if there is no key. */
  String sign(String id, long seconds, byte[] body) {
    StringJoiner signatures = new StringJoiner(" ");
    for (byte[] key : keys) {
      Mac mac = HmacUtils.getInitializedMac(HmacAlgorithms.HMAC_SHA_256, key);
      mac.update((id + "." + seconds + ".").getBytes(StandardCharsets.UTF_8));
      signatures.add("v1," + Base64.getEncoder().encodeToString(mac.doFinal(body)));
    }
    return signatures.toString();
  }
}
