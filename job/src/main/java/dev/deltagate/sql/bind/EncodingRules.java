package dev.deltagate.sql.bind;

import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.SqlType.Kind;
import dev.deltagate.model.value.Value;
import dev.deltagate.sql.expression.PatternAnalysis;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.expression.Scalars;
import dev.deltagate.sql.function.JsonKeyOrder;
import dev.deltagate.sql.function.Signature;
import dev.deltagate.sql.function.TypeRules;
import dev.deltagate.sql.syntax.Refusal;
import dev.deltagate.sql.syntax.TypeName;
import java.util.ArrayList;
import java.util.List;

/**
 * Refuses what a database that is not UTF8 would answer differently. Text reaches us as Unicode,
 * while the server works on its own bytes. In SQL_ASCII those are the bytes of UTF-8, but each one
 * counts as a character. In LATIN1 a character's byte is its code point.
 */
record EncodingRules(SourceCatalogs sources) {
  private static final String SQL_ASCII = "SQL_ASCII";
  private static final String LATIN1 = "LATIN1";
  private static final String IN_A_COLUMN = "keep the value in an ordinary column";
  private static final String AS_UTF8 = "use convert_to(…, 'UTF8') in place of the text";

  /** Builds a call, given its arguments before and after conversion. */
  Scalar call(int at, Signature signature, List<Scalar> given, List<Scalar> arguments) {
    String name = signature.name();
    for (String encoding : sources.otherEncodings()) {
      for (int i = 0; i < given.size(); i++) {
        checkConversion(at, given.get(i), arguments.get(i).type());
      }
      String what = Character.isLetter(name.charAt(0)) ? name + "()" : "the operator " + name;
      if (name.matches("md5|octet_length")) {
        require(
            !TypeRules.isString(arguments.get(0).type()) || isAscii(arguments.get(0)),
            at,
            what,
            encoding,
            AS_UTF8);
      } else if (PatternAnalysis.isRegex(signature) || name.contains("~~")) {
        require(
            matchesAlike(signature, arguments, encoding),
            at,
            "this pattern",
            encoding,
            "write a constant pattern of plain ASCII text, or " + IN_A_COLUMN);
      } else {
        require(computesAlike(signature, arguments, encoding), at, what, encoding, IN_A_COLUMN);
      }
    }
    if (arguments.stream().noneMatch(argument -> holds(argument.type(), Kind.JSONB))) {
      return Scalars.call(signature, arguments);
    } else if (CallBinder.returnsSet(Scalars.call(signature, arguments))
        && !name.matches("unnest|jsonb_array_elements")) {
      List<Scalar> checked = new ArrayList<>(arguments);
      checked.set(0, withKeysInOrder(arguments.get(0)));
      return Scalars.call(signature, checked);
    }
    Scalar call = Scalars.call(signature, arguments);
    return !CallBinder.returnsSet(call) && showsText(call.type()) ? withKeysInOrder(call) : call;
  }

  /** Builds an explicit cast. */
  Scalar cast(int at, Scalar operand, TypeName name, SqlType type) {
    checkConversion(at, operand, type);
    for (String encoding : sources.otherEncodings()) {
      boolean cut =
          !name.modifiers().isEmpty()
              && TypeRules.leafTypes(type).stream().anyMatch(TypeRules::isString);
      require(
          !cut || !countsBytes(encoding) || isAscii(operand),
          at,
          "a cast to a length",
          encoding,
          "cast to text");
    }
    Scalar cast = Coercion.cast(at, operand, name, type);
    return holds(operand.type(), Kind.JSONB) && showsText(type) ? withKeysInOrder(cast) : cast;
  }

  /**
   * Checks a cast of text to bytea, whose result is the text's bytes in the database's encoding.
   */
  void checkConversion(int at, Scalar value, SqlType type) {
    if (holds(type, Kind.BYTEA) && !holds(value.type(), Kind.BYTEA) && !isAscii(value)) {
      sources
          .otherEncodings()
          .forEach(
              encoding ->
                  require(encoding.equals(SQL_ASCII), at, "text as bytea", encoding, AS_UTF8));
    }
  }

  /** In SQL_ASCII, no locale gives case to the bytes of a character beyond ASCII. */
  void checkEquality(int at, SqlType type) {
    if (holds(type, Kind.CITEXT) && !sources.defaultCollation().characters().isEmpty()) {
      sources
          .otherEncodings()
          .forEach(
              encoding ->
                  require(
                      !encoding.equals(SQL_ASCII),
                      at,
                      "comparing citext",
                      encoding,
                      "cast to text, and compare lower(… COLLATE \"C\")"));
    }
  }

  /** Checks text or jsonb that the server would order by its bytes. */
  void checkByteOrder(int at, SqlType type) {
    for (String encoding : sources.otherEncodings()) {
      require(
          encoding.equals(SQL_ASCII) || (encoding.equals(LATIN1) && type.kind() != Kind.JSONB),
          at,
          "the order of " + type.displayName(),
          encoding,
          "order or compare by convert_to(…::text, 'UTF8'); for min or max, use that in ORDER BY with LIMIT 1 or DISTINCT ON");
    }
  }

  private static boolean computesAlike(
      Signature signature, List<Scalar> arguments, String encoding) {
    boolean localized = signature.variant() == Signature.Variant.UNICODE;
    boolean whole = !countsBytes(encoding) || arguments.stream().allMatch(EncodingRules::isAscii);
    return switch (signature.name()) {
      case "ascii" -> encoding.equals(LATIN1) || isAscii(arguments.get(0));
      case "chr" ->
          arguments.get(0) instanceof Scalar.Literal code
              && (code.value() == Value.NULL
                  || code.value().asLong() < (encoding.equals(LATIN1) ? 256 : 128));
      // An encoding may lack a letter's capital, as LATIN1 lacks that of ÿ.
      case "upper", "initcap" -> !localized;
      case "lower" -> !localized || whole;
      case "length",
          "char_length",
          "character_length",
          "substr",
          "substring",
          "overlay",
          "left",
          "right",
          "position",
          "strpos",
          "lpad",
          "rpad",
          "reverse" ->
          whole || !TypeRules.isString(arguments.get(0).type());
      case "btrim", "ltrim", "rtrim", "translate", "like_escape", "similar_to_escape" ->
          whole || arguments.stream().skip(1).allMatch(EncodingRules::isAscii);
      case "string_to_array", "string_to_table" ->
          whole
              || (arguments.get(1) instanceof Scalar.Literal delimiter
                  && delimiter.value() != Value.NULL);
      case "format" ->
          whole || PatternAnalysis.isConstantWithout(arguments.get(0), "%(\\d+\\$)?-?\\d+[sL]");
      default -> true;
    };
  }

  private static boolean matchesAlike(
      Signature signature, List<Scalar> arguments, String encoding) {
    Scalar pattern = arguments.get(1);
    if (countsBytes(encoding) && PatternAnalysis.usesUnicode(signature, arguments)) {
      return false;
    } else if (!PatternAnalysis.isRegex(signature)) {
      return !countsBytes(encoding)
          || PatternAnalysis.isConstantWithout(pattern, "(?<!\\\\)_|\\\\\\\\_");
    } else if (countsBytes(encoding)) {
      // Nothing in the pattern may match a part of a character, or the empty text inside one.
      boolean onlyTests = signature.result().kind() == Kind.BOOL;
      return PatternAnalysis.isConstantWithout(
          pattern,
          "[^\\x00-\\x7f]|(?<!\\\\)\\.(?!\\*)|\\\\\\\\\\.|\\[\\^|\\\\[DSWYxuU]|cntrl|\\(\\?<?!"
              + (onlyTests ? "" : "|^$|[*?|]|\\{0"));
    }
    // Ranges and escapes go by the encoding's own codes.
    return encoding.equals(LATIN1)
        || PatternAnalysis.isConstantWithout(
            pattern, "[^\\x00-\\x7f]-|-[^\\x00-\\x7f]|\\\\[xuU]|cntrl");
  }

  /**
   * Wraps a value in a run-time check that its jsonb keys are ASCII. The server sorts keys by their
   * bytes in its own encoding, and that order shows once the jsonb becomes text or rows.
   */
  Scalar withKeysInOrder(Scalar value) {
    return sources.otherEncodings().stream()
        .filter(encoding -> !encoding.equals(SQL_ASCII))
        .findFirst()
        .map(
            encoding ->
                Scalars.internal(
                    JsonKeyOrder.CHECK,
                    List.of(value, new Scalar.Literal(Value.of(encoding), SqlType.TEXT)),
                    value.type()))
        .orElse(value);
  }

  /** EUC_JIS_2004 has single characters that are two in Unicode. */
  private static boolean countsBytes(String encoding) {
    return encoding.equals(SQL_ASCII) || encoding.equals("EUC_JIS_2004");
  }

  private static boolean showsText(SqlType type) {
    return holds(type, Kind.JSON)
        || TypeRules.leafTypes(type).stream().anyMatch(TypeRules::isString);
  }

  private static boolean holds(SqlType type, Kind kind) {
    return TypeRules.leafTypes(type).stream().anyMatch(part -> part.kind() == kind);
  }

  /** Whether the value's text is known to be ASCII, as that of a number or a uuid is. */
  private static boolean isAscii(Scalar value) {
    if (value instanceof Scalar.Literal literal && !(literal.value() instanceof Value.Array)) {
      return !(literal.value() instanceof Value.Text text)
          || text.value().chars().allMatch(c -> c < 128);
    }
    return switch (value.type().kind()) {
      case TEXT, BPCHAR, CITEXT, JSON, JSONB, ENUM, ARRAY, COMPOSITE, OTHER ->
          value instanceof Scalar.Operation operation
              && operation.operands().stream().allMatch(EncodingRules::isAscii);
      default -> true;
    };
  }

  private static void require(boolean alike, int at, String what, String encoding, String hint) {
    if (!alike) {
      throw new Refusal(
          at,
          what + " depends on the database's encoding, which is " + encoding + " rather than UTF8",
          hint);
    }
  }
}
