package dev.deltagate.model.value;

import dev.deltagate.model.codec.ByteWriter;
import java.nio.charset.StandardCharsets;
import java.util.HexFormat;

/** Reads bytea and uuid. */
final class BinaryText {
  private BinaryText() {}

  static Value parseBytes(String text) {
    return new Value.Bytes(text.startsWith("\\x") ? parseHex(text) : parseEscaped(text));
  }

  private static byte[] parseHex(String text) {
    ByteWriter out = new ByteWriter(text.length() / 2);
    int at = 2;
    while (at < text.length()) {
      if (" \t\r\n".indexOf(text.charAt(at)) >= 0) {
        at++;
      } else if (isHex(text, at) && isHex(text, at + 1)) {
        out.writeByte(HexFormat.fromHexDigits(text, at, at + 2));
        at += 2;
      } else {
        throw ValueText.invalid(SqlType.BYTEA, text);
      }
    }
    return out.toArray();
  }

  private static byte[] parseEscaped(String text) {
    byte[] bytes = text.getBytes(StandardCharsets.UTF_8);
    ByteWriter out = new ByteWriter(bytes.length);
    int at = 0;
    while (at < bytes.length) {
      if (bytes[at] != '\\') {
        out.writeByte(bytes[at++]);
      } else if (at + 1 < bytes.length && bytes[at + 1] == '\\') {
        out.writeByte('\\');
        at += 2;
      } else if (isDigit(bytes, at + 1, '3')
          && isDigit(bytes, at + 2, '7')
          && isDigit(bytes, at + 3, '7')) {
        out.writeByte((bytes[at + 1] - '0') * 64 + (bytes[at + 2] - '0') * 8 + bytes[at + 3] - '0');
        at += 4;
      } else {
        throw ValueText.invalid(SqlType.BYTEA, text);
      }
    }
    return out.toArray();
  }

  static Value parseUuid(String text) {
    boolean braced = text.startsWith("{") && text.endsWith("}");
    int at = braced ? 1 : 0;
    StringBuilder out = new StringBuilder(36);
    for (int digit = 1; digit <= 32; digit++) {
      if (!isHex(text, at)) {
        throw ValueText.invalid(SqlType.UUID, text);
      }
      out.append(Character.toLowerCase(text.charAt(at++)));
      if (digit % 4 == 0 && digit < 32 && text.startsWith("-", at)) {
        at++;
      }
      if (digit % 4 == 0 && digit >= 8 && digit <= 20) {
        out.append('-');
      }
    }
    if (at + (braced ? 1 : 0) != text.length()) {
      throw ValueText.invalid(SqlType.UUID, text);
    }
    return Value.of(out.toString());
  }

  private static boolean isHex(String text, int at) {
    return at < text.length() && HexFormat.isHexDigit(text.charAt(at));
  }

  private static boolean isDigit(byte[] bytes, int at, char highest) {
    return at < bytes.length && bytes[at] >= '0' && bytes[at] <= highest;
  }
}
