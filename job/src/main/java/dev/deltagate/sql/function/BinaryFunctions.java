package dev.deltagate.sql.function;

import static dev.deltagate.model.value.SqlType.BPCHAR;
import static dev.deltagate.model.value.SqlType.BYTEA;
import static dev.deltagate.model.value.SqlType.INT4;
import static dev.deltagate.model.value.SqlType.INT8;
import static dev.deltagate.model.value.SqlType.TEXT;

import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.value.DataException;
import dev.deltagate.model.value.Value;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;

/** Functions of bytes: sizes, digests and encodings. */
final class BinaryFunctions {
  private static final int BASE64_LINE = 76;

  private BinaryFunctions() {}

  static void declare(String name, Overloads out) {
    switch (name) {
      case "octet_length" ->
          List.of(TEXT, BPCHAR, BYTEA)
              .forEach(type -> out.of(type).returns(INT4, in -> Value.of(bytes(in).length)));
      case "length" -> out.of(BYTEA).returns(INT4, in -> Value.of(in.bytes(0).length));
      case "||" ->
          out.of(BYTEA, BYTEA)
              .returns(
                  BYTEA,
                  in ->
                      new Value.Bytes(
                          new ByteWriter().write(in.bytes(0)).write(in.bytes(1)).toArray()));
      case "md5" ->
          List.of(TEXT, BYTEA)
              .forEach(
                  type ->
                      out.of(type)
                          .returns(
                              TEXT,
                              in -> Value.of(HexFormat.of().formatHex(digest("MD5", bytes(in))))));
      case "sha224", "sha256", "sha384", "sha512" ->
          out.of(BYTEA)
              .returns(
                  BYTEA, in -> new Value.Bytes(digest("SHA-" + name.substring(3), in.bytes(0))));
      case "encode" ->
          out.of(BYTEA, TEXT)
              .returns(TEXT, in -> Value.of(encode(in.bytes(0), in.text(1))))
              .pattern(1);
      case "convert_to" -> out.of(TEXT, TEXT).returns(BYTEA, BinaryFunctions::toUtf8).pattern(1);
      case "to_hex" -> {
        out.of(INT4).returns(TEXT, in -> Value.of(Integer.toHexString((int) in.integer(0))));
        out.of(INT8).returns(TEXT, in -> Value.of(Long.toHexString(in.integer(0))));
      }
      default -> {}
    }
  }

  private static byte[] bytes(Arguments in) {
    return in.get(0) instanceof Value.Text
        ? in.text(0).getBytes(StandardCharsets.UTF_8)
        : in.bytes(0);
  }

  private static Value toUtf8(Arguments in) {
    if (!in.text(1).replace("-", "").equalsIgnoreCase("utf8")) {
      throw new DataException("convert_to() is supported only for UTF8");
    }
    return new Value.Bytes(bytes(in));
  }

  private static byte[] digest(String algorithm, byte[] bytes) {
    try {
      return MessageDigest.getInstance(algorithm).digest(bytes);
    } catch (NoSuchAlgorithmException missing) {
      throw new IllegalStateException(missing);
    }
  }

  private static String encode(byte[] bytes, String encoding) {
    if (encoding.equalsIgnoreCase("hex")) {
      return HexFormat.of().formatHex(bytes);
    } else if (!encoding.equalsIgnoreCase("base64")) {
      throw new DataException("encode() is supported only for hex and base64");
    }
    // PostgreSQL ends every full line, even the last.
    boolean full = bytes.length > 0 && bytes.length % (BASE64_LINE / 4 * 3) == 0;
    return Base64.getMimeEncoder(BASE64_LINE, new byte[] {'\n'}).encodeToString(bytes)
        + (full ? "\n" : "");
  }
}
