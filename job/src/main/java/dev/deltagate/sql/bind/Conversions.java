package dev.deltagate.sql.bind;

import dev.deltagate.model.catalog.FunctionDefinition;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.function.Casts;
import dev.deltagate.sql.function.TypeRules;
import dev.deltagate.sql.syntax.Refusal;
import dev.deltagate.sql.syntax.TypeName;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.IntStream;

/** Converts values as {@link Coercion} does, and through the catalog where that cannot. */
record Conversions(QueryLevel level) {

  Scalar convert(int at, Scalar value, SqlType type) {
    return isOurs(value, type)
        ? Coercion.convert(at, value, type)
        : throughCatalog(at, value, type, sql -> sql.typeName(type), Set.of())
            .orElseGet(() -> Coercion.convert(at, value, type));
  }

  List<Scalar> convertEach(int at, List<Scalar> values, List<SqlType> types) {
    return IntStream.range(0, values.size())
        .mapToObj(i -> convert(at, values.get(i), types.get(i)))
        .toList();
  }

  List<Scalar> unify(int at, String construct, List<Scalar> values) {
    SqlType common = Coercion.commonType(at, construct, values);
    return values.stream().map(value -> convert(at, value, common)).toList();
  }

  /** Makes a value fit a function's parameter, its result, or a generated column. */
  Scalar assign(int at, Scalar value, FunctionDefinition.Parameter target) {
    SqlType type = target.type();
    if (!target.domain().isEmpty()) {
      String bare = target.domain().substring(target.domain().indexOf('.') + 1).replace("\"", "");
      return throughCatalog(at, value, type, sql -> target.domain(), Set.of(bare)).orElseThrow();
    }
    Scalar converted = isOurs(value, type) ? value : convert(at, value, type);
    TypeName declared =
        new TypeName(
            null,
            (type.element() == null ? type : type.elementType()).name(),
            Coercion.modifiers(type, target.modifier()),
            "",
            type.element() != null);
    return level.context().encoding().cast(at, converted, declared, type);
  }

  /** An explicit cast. */
  Scalar cast(int at, Scalar value, TypeName name, SqlType type) {
    boolean domain = Coercion.isDomain(name, level.context().sources());
    boolean modified =
        !name.modifiers().isEmpty()
            && TypeRules.leafTypes(type).get(0).kind() == SqlType.Kind.OTHER;
    Optional<Scalar> cast =
        domain || modified || !isOurs(value, type)
            ? throughCatalog(
                at,
                value,
                type,
                sql -> ServerSql.written(name),
                domain ? Set.of(name.name()) : Set.of())
            : Optional.empty();
    if (cast.isEmpty() && domain) {
      throw new Refusal(
          at,
          "a cast to the domain " + name.name() + " is not supported",
          "cast to " + type.displayName());
    }
    return cast.orElseGet(() -> level.context().encoding().cast(at, value, name, type));
  }

  private boolean isOurs(Scalar value, SqlType type) {
    if (value.type().equals(type)) {
      return true;
    } else if (value instanceof Scalar.Literal literal
        && literal.type().equals(TypeRules.UNKNOWN)) {
      return literal.value() == Value.NULL || Casts.isReadable(type);
    }
    return Casts.exists(value.type(), type)
        && !level.context().userDefinedChecks().hasCast(value.type(), type);
  }

  private Optional<Scalar> throughCatalog(
      int at,
      Scalar value,
      SqlType type,
      Function<ServerSql, String> typeName,
      Set<String> domains) {
    if (type.name().matches("_?reg(?!config|dictionary).*")
        && type.kind() != SqlType.Kind.COMPOSITE
        && type.kind() != SqlType.Kind.ENUM
        && !(value instanceof Scalar.Literal)) {
      throw new Refusal(
          at,
          "a cast to " + type.displayName() + " reads the system catalog, which is not in the log");
    }
    ServerCalls server = new ServerCalls(level);
    return server
        .find(at, sql -> sql.text("CAST(").value(value).text(" AS " + typeName.apply(sql) + ")"))
        .map(
            found -> {
              boolean callsOneFunction =
                  domains.isEmpty()
                      && found
                          .resolved()
                          .function()
                          .filter(function -> function.parameters().size() == 1)
                          .isPresent()
                      && found.resolved().function().orElseThrow().result().type().equals(type);
              return callsOneFunction
                  ? new CatalogCalls(level)
                      .value(new CatalogCalls.Invocation(found, "", List.of(value), List.of()))
                  : server.compute(
                      found,
                      found.sql(),
                      type,
                      false,
                      level.context().sources().dependOn(found.source(), domains));
            });
  }
}
