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
  private final Map<ServerCollation, String> versions = new HashMap<>();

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
        .orElseGet(
            () ->
                new Collation(
                    EXPRESSION,
                    catalog.collation(),
                    catalog.characterClasses(),
                    true,
                    Strength.DEFAULT));
  }

  Collation ofColumn(TableName table, Column column) {
    String subject = "column " + table.table() + "." + column.name();
    Collation database = ofDatabase(table.source()).as(subject, Strength.DEFAULT);
    // Only ICU can give one locale two orders, by rules that a column's description lacks.
    boolean sameLocale = column.collation().equals(database.order()) && column.deterministic();
    if (!holdsText(column.type()) || (sameLocale && !column.collation().endsWith("-x-icu"))) {
      return database;
    }
    ServerCollation own =
        columns
            .computeIfAbsent(
                table,
                unused ->
                    server(table.source()).map(server -> server.ofColumns(table)).orElse(Map.of()))
            .get(column.name());
    if (own != null) {
      Collation declared = new Collation(subject, own, Strength.COLUMN);
      return declared.behavesLike(database) ? database : declared;
    }
    return sameLocale
        ? database
        : new Collation(
            subject,
            column.collation(),
            column.collation(),
            column.deterministic(),
            Strength.COLUMN);
  }

  /** The value under another collation. It is left as it is if that would change nothing. */
  static Scalar under(Collation wanted, Scalar value) {
    Collation found = Collation.of(value);
    boolean same =
        (found == null || found.strength() == Strength.DEFAULT)
            ? wanted.strength() == Strength.DEFAULT
            : (found.strength() == wanted.strength() && found.behavesLike(wanted));
    return same
        ? value
        : new Scalar.Operation(new ScalarOperator.Collate(wanted), List.of(value), value.type());
  }

  /** The collation of a type that is written so in SQL, unless it is the database's. */
  Optional<Collation> ofType(String sqlName, List<String> sources) {
    return sources.stream()
        .flatMap(source -> server(source).flatMap(server -> server.ofType(sqlName)).stream())
        .findFirst()
        .map(
            definition -> new Collation("a value of type " + sqlName, definition, Strength.COLUMN));
  }

  /** The collation that a COLLATE clause names, in the first of the sources that has it. */
  Collation named(String schema, String name, String subject, List<String> sources) {
    boolean builtIn = schema.matches("|pg_catalog");
    if (builtIn && name.equals("default")) {
      return ofDatabase(sources.get(0)).as(subject, Strength.EXPLICIT);
    } else if (builtIn && name.matches("C|POSIX|ucs_basic")) {
      return new Collation(subject, name, "", true, Strength.EXPLICIT);
    }
    for (String source : sources) {
      Optional<ServerCollation> found =
          server(source).flatMap(server -> server.named(schema, name));
      if (found.isPresent()) {
        return new Collation(subject, found.get(), Strength.EXPLICIT);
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

  /** The server's version of the collation; empty if it has none, or its order cannot change. */
  String version(Collation collation) {
    ServerCollation definition = collation.definition();
    return definition == null || collation.ordersByCodePoint()
        ? ""
        : versions.computeIfAbsent(definition, server(definition.source()).orElseThrow()::version);
  }

  /** What a COLLATE clause calls the collation on one source's server. */
  static String sqlName(int at, Collation collation, String source) {
    ServerCollation definition = collation.definition();
    if (collation.strength() == Strength.CONFLICT) {
      throw conflict(at, collation);
    } else if (definition != null && definition.source().equals(source)) {
      return definition.sql().isEmpty() ? "pg_catalog.\"default\"" : definition.sql();
    } else if (collation.ordersByCodePoint() && collation.characters().isEmpty()) {
      return "pg_catalog.\"C\"";
    }
    throw new Refusal(
        at,
        "the collation "
            + collation.order()
            + " of "
            + collation.subject()
            + " is not supported in a call that source "
            + source
            + " computes",
        "write COLLATE \"C\", or keep the value in a column");
  }

  static Refusal conflict(int at, Collation collation) {
    return new Refusal(
        at,
        "could not determine which collation to use: "
            + collation.subject()
            + " meets text with another",
        "choose one with a COLLATE clause");
  }

  private Optional<Collations> server(String source) {
    return catalogs.apply(source).collations();
  }

  static boolean holdsText(SqlType type) {
    return TypeRules.isString(type.element() == null ? type : type.elementType());
  }
}
