package dev.deltagate.sql.bind;

import dev.deltagate.model.catalog.Catalog;
import dev.deltagate.model.catalog.Collations;
import dev.deltagate.model.catalog.Column;
import dev.deltagate.model.catalog.ServerCollation;
import dev.deltagate.model.catalog.TableName;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.sql.collation.CheckedOrder;
import dev.deltagate.sql.collation.OrderCheck;
import dev.deltagate.sql.expression.Collation;
import dev.deltagate.sql.expression.Collation.Strength;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.expression.ScalarOperator;
import dev.deltagate.sql.function.TypeRules;
import dev.deltagate.sql.syntax.Refusal;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/** Finds the collations of databases, columns and COLLATE clauses among a pipeline's sources. */
final class SourceCollations {
  private static final String EXPRESSION = "an expression";

  private final Function<String, Catalog> catalogs;
  private final Map<String, Collation> databases = new HashMap<>();
  private final Map<TableName, Map<String, ServerCollation>> columns = new HashMap<>();

  SourceCollations(Function<String, Catalog> catalogs) {
    this.catalogs = catalogs;
  }

  Collation ofDatabase(String source) {
    return databases.computeIfAbsent(source, this::readDatabase);
  }

  private Collation readDatabase(String source) {
    Catalog catalog = catalogs.apply(source);
    return server(source)
        .map(server -> new Collation(EXPRESSION, server.ofDatabase(), Strength.DEFAULT))
        .orElseGet(() -> new Collation(EXPRESSION, catalog.collation(), catalog.characterClasses(), true, Strength.DEFAULT));
  }

  Collation ofColumn(TableName table, Column column) {
    String subject = "column " + table.table() + "." + column.name();
    Collation database = ofDatabase(table.source()).as(subject, Strength.DEFAULT);
    if (!holdsText(column.type())) {
      return database;
    }
    ServerCollation own =
        columns
            .computeIfAbsent(table, unused -> server(table.source()).map(server -> server.ofColumns(table)).orElse(Map.of()))
            .get(column.name());
    if (own != null) {
      Collation declared = new Collation(subject, own, Strength.COLUMN);
      return declared.behavesLike(database) ? database : declared;
    }
    return column.collation().equals(database.order()) && column.deterministic()
        ? database
        : new Collation(subject, column.collation(), column.collation(), column.deterministic(), Strength.COLUMN);
  }

  /** The value under a column's collation. It is left as it is if its own behaves alike. */
  Scalar asColumn(TableName table, Column column, Scalar value) {
    Collation declared = ofColumn(table, column);
    Collation found = Collation.of(value);
    return !holdsText(column.type()) || declared.behavesLike(found == null ? ofDatabase(table.source()) : found)
        ? value
        : new Scalar.Operation(new ScalarOperator.Collate(declared), List.of(value), value.type());
  }

  /**
   * The collation that a COLLATE clause names, in the first of the sources that has it. The parser
   * does not keep a schema, so a name that two schemas define differently stays without a definition.
   */
  Collation named(String name, String subject, List<String> sources) {
    if (name.equals("default")) {
      return ofDatabase(sources.get(0)).as(subject, Strength.EXPLICIT);
    } else if (name.matches("C|POSIX|ucs_basic")) {
      return new Collation(subject, name, "", true, Strength.EXPLICIT);
    }
    for (String source : sources) {
      List<Collation> found =
          server(source).stream()
              .flatMap(server -> server.named(name).stream())
              .map(definition -> new Collation(subject, definition, Strength.EXPLICIT))
              .toList();
      if (!found.isEmpty()) {
        boolean deterministic = found.stream().allMatch(Collation::deterministic);
        return found.stream().allMatch(found.get(0)::behavesLike)
            ? found.get(0)
            : new Collation(subject, name, name, deterministic, Strength.EXPLICIT);
      }
    }
    // With no server to ask, only the well-known names count as deterministic.
    boolean deterministic = name.matches("pg_c_utf8|.*-x-icu|[a-z]{2,3}_[A-Z]{2}(\\..*)?|C\\..*");
    return new Collation(subject, name, name, deterministic, Strength.EXPLICIT);
  }

  CheckedOrder checkedOrder(Collation collation) {
    ServerCollation definition = collation.definition();
    return definition == null
        ? CheckedOrder.UNKNOWN
        : OrderCheck.of(definition, server(definition.source()).orElseThrow());
  }

  /** See {@link SourceCatalogs#collateClause}. */
  static Optional<String> clause(Collation collation) {
    ServerCollation definition = collation.definition();
    if (definition != null) {
      return Optional.of(definition.sql()).filter(sql -> !sql.isEmpty());
    } else if (collation.order().matches("C|POSIX|ucs_basic")) {
      return Optional.of("\"pg_catalog\".\"C\"");
    } else if (collation.strength() == Strength.DEFAULT) {
      return Optional.empty();
    }
    throw new Refusal(
        Refusal.NOWHERE,
        "it is not known which collation " + collation.order() + " of " + collation.subject() + " is",
        "give the collation a name that no other schema uses");
  }

  private Optional<Collations> server(String source) {
    return catalogs.apply(source).collations();
  }

  static boolean holdsText(SqlType type) {
    return TypeRules.isString(type.element() == null ? type : type.elementType());
  }
}
