package dev.deltagate.sql.bind;

import dev.deltagate.model.catalog.FunctionCatalog;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import dev.deltagate.model.value.ValueText;
import dev.deltagate.sql.expression.Collation;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.expression.ScalarOperator;
import dev.deltagate.sql.function.InternalFunctions;
import dev.deltagate.sql.function.TypeRules;
import dev.deltagate.sql.syntax.Refusal;
import dev.deltagate.sql.syntax.TypeName;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Writes an expression for one source's server. Constants go into the text, and other values stay
 * operands.
 */
final class ServerSql {
  private final int at;
  private final String source;
  private final FunctionCatalog catalog;
  private final List<StringBuilder> pieces = new ArrayList<>(List.of(new StringBuilder()));
  private final List<Scalar> operands = new ArrayList<>();
  private final List<String> typeNames = new ArrayList<>();
  private final List<Collation> collations = new ArrayList<>();

  ServerSql(int at, String source, FunctionCatalog catalog) {
    this.at = at;
    this.source = source;
    this.catalog = catalog;
  }

  static String quoted(String name) {
    return name.matches("[a-z_][a-z0-9_]*_[a-z0-9_]+")
            && !name.matches("(current|session|system)_.*")
        ? name
        : '"' + name.replace("\"", "\"\"") + '"';
  }

  static String quoted(@Nullable String schema, String name) {
    return (schema == null || schema.isEmpty() ? "" : quoted(schema) + ".") + quoted(name);
  }

  /** A type as the query wrote it. */
  static String written(TypeName type) {
    return quoted(type.schema(), type.name())
        + (type.modifiers().isEmpty()
            ? ""
            : type.modifiers().stream()
                .map(String::valueOf)
                .collect(Collectors.joining(", ", "(", ")")))
        + (type.array() ? "[]" : "");
  }

  /** An operator's symbol, which may be led by its schema and a dot. */
  static String operator(String symbol) {
    int dot = symbol.lastIndexOf('.');
    return dot < 0
        ? " " + symbol + " "
        : " OPERATOR(" + quoted(symbol.substring(0, dot)) + symbol.substring(dot) + ") ";
  }

  ServerSql text(String sql) {
    pieces.get(pieces.size() - 1).append(sql);
    return this;
  }

  /** A call; the last arguments are given by these keywords. */
  ServerSql call(String name, List<Scalar> arguments, List<String> keywords) {
    text(name + "(");
    for (int i = 0; i < arguments.size(); i++) {
      int keyword = i - (arguments.size() - keywords.size());
      text((i == 0 ? "" : ", ") + (keyword < 0 ? "" : quoted(keywords.get(keyword)) + " => "))
          .value(arguments.get(i));
    }
    return text(")");
  }

  ServerSql value(Scalar value) {
    Optional<List<Scalar>> fields = anonymousFields(value);
    if (fields.isPresent()) {
      return call("ROW", fields.get(), List.of());
    } else if (value instanceof Scalar.Literal literal) {
      String text =
          literal.value() == Value.NULL
              ? "NULL"
              : "'" + ValueText.format(literal.type(), literal.value()).replace("'", "''") + "'";
      return text(
          literal.type().equals(TypeRules.UNKNOWN) ? text : text + "::" + typeName(literal.type()));
    }
    return collated(
        value,
        () -> {
          operands.add(value);
          typeNames.add(typeName(value.type()));
          pieces.add(new StringBuilder());
        });
  }

  /**
   * Gives the value's collation to the SQL that {@code writing} adds for it. A column's goes in a
   * subquery, which makes it implicit, so that it gives way to an explicit one as in the query.
   */
  ServerSql collated(Scalar value, Runnable writing) {
    Collation collation = Collation.of(value);
    if (collation == null
        || collation.strength() == Collation.Strength.DEFAULT
        || !SourceCollations.holdsText(value.type())) {
      writing.run();
      return this;
    }
    collations.add(collation);
    boolean explicit = collation.strength() == Collation.Strength.EXPLICIT;
    text(explicit ? "(" : "CAST((SELECT ");
    writing.run();
    text(" COLLATE " + SourceCollations.sqlName(at, collation, source) + ")");
    return text(explicit ? "" : " AS " + typeName(value.type()) + ")");
  }

  /** The collations that the SQL names. */
  List<Collation> collations() {
    return collations;
  }

  /** The members of a {@code ROW(…)}, whose type has no name by which to send it whole. */
  private static Optional<List<Scalar>> anonymousFields(Scalar value) {
    SqlType type = value.type();
    if (!type.name().equals(Namespace.ANONYMOUS_ROW)
        || !type.labels().stream().allMatch(label -> label.matches("f\\d+"))) {
      return Optional.empty();
    } else if (value instanceof Scalar.Literal literal
        && literal.value() instanceof Value.Composite row) {
      return Optional.of(
          IntStream.range(0, row.fields().size())
              .<Scalar>mapToObj(i -> new Scalar.Literal(row.fields().get(i), type.fields().get(i)))
              .toList());
    }
    return value instanceof Scalar.Operation operation
            && operation.operator() instanceof ScalarOperator.Call call
            && call.signature().name().equals(InternalFunctions.ROW)
        ? Optional.of(value.operands())
        : Optional.empty();
  }

  String typeName(SqlType type) {
    return catalog
        .typeName(type)
        .orElseThrow(
            () ->
                new Refusal(
                    at,
                    "sending a value of type "
                        + type.displayName()
                        + " to the server is not supported",
                    "cast it to a type that the database has by name, or to jsonb"));
  }

  List<Scalar> operands() {
    return operands;
  }

  ScalarOperator.Remote operator(String source, String revision, boolean returnsSet) {
    List<String> texts = new ArrayList<>(pieces.stream().map(StringBuilder::toString).toList());
    texts.set(0, (returnsSet ? "ARRAY(SELECT " : "") + texts.get(0));
    texts.set(texts.size() - 1, texts.get(texts.size() - 1) + (returnsSet ? ")" : ""));
    return new ScalarOperator.Remote(
        source, List.copyOf(texts), List.copyOf(typeNames), revision, returnsSet);
  }

  /** The expression with NULL for each operand, which the server resolves in the same way. */
  String withNulls() {
    ScalarOperator.Remote remote = operator("", "", false);
    return remote.sql(i -> remote.typed(i, "NULL"));
  }
}
