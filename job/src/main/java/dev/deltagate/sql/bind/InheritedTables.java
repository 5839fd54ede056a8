package dev.deltagate.sql.bind;

import dev.deltagate.model.catalog.Column;
import dev.deltagate.model.catalog.Inheritance;
import dev.deltagate.model.catalog.Table;
import dev.deltagate.model.catalog.TableName;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import dev.deltagate.sql.algebra.LogicalNode;
import dev.deltagate.sql.bind.FromBinder.Entry;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.expression.ScalarOperator.SpecialForm;
import dev.deltagate.sql.expression.Scalars;
import dev.deltagate.sql.syntax.From;
import dev.deltagate.sql.syntax.Refusal;
import dev.deltagate.sql.syntax.Term;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;

/**
 * Binds a table that others inherit from as the UNION ALL of all of them. Its primary key says
 * nothing about that union. Each part adds its {@code tableoid} as a constant, so the two usual
 * ways to name a row's table, a cast to regclass and a join with pg_class, need no system catalog.
 */
final class InheritedTables {
  private static final SqlType OID = SqlType.named("oid");

  private final StatementContext context;

  /** Every table whose {@code tableoid} the statement can have met so far. */
  private final Map<TableName, Inheritance> met = new LinkedHashMap<>();

  InheritedTables(StatementContext context) {
    this.context = context;
  }

  /** {@code scan} binds the rows of one table without those of its children. */
  Entry bind(From.Named named, Table table, Function<Table, Entry> scan) {
    int at = named.at();
    Optional<Inheritance> own = context.sources().inheritance(table.name());
    if (named.only() && own.map(Inheritance::partitioned).orElse(true)) {
      throw new Refusal(
          at,
          "ONLY is not supported for a partitioned table, or one that Debezium sends",
          "name the table alone, or one of its partitions");
    } else if (named.only() || own.isEmpty() || own.get().children().isEmpty()) {
      return scan.apply(table);
    }
    Map<TableName, Table> family = new LinkedHashMap<>();
    collect(at, table, family);
    List<BoundQuery> parts = new ArrayList<>();
    for (Table member : family.values()) {
      Entry rows = scan.apply(member);
      List<NamedColumn> fields = new ArrayList<>();
      for (Column column : table.columns()) {
        fields.add(
            Objects.requireNonNull(Namespace.find(at, rows.names().columns(), column.name())));
      }
      fields.add(new NamedColumn("tableoid", oid(Objects.requireNonNull(met.get(member.name())))));
      parts.add(new BoundQuery(rows.node(), fields, List.of()));
    }
    BoundQuery all = new QueryBinder(context).union(at, "UNION", parts);
    List<NamedColumn> fields = new ArrayList<>();
    for (int i = 0; i < table.columns().size(); i++) {
      int place = i;
      fields.add(
          parts.stream()
              .map(part -> part.fields().get(place))
              .filter(field -> field.refusal() != null)
              .findFirst()
              .orElse(all.fields().get(i)));
    }
    return new Entry(
        all.node(),
        Namespace.ofParent(table.name(), fields, all.values().get(fields.size())),
        List.of());
  }

  /** A table that inherits by two paths counts once. */
  private void collect(int at, Table table, Map<TableName, Table> family) {
    if (family.putIfAbsent(table.name(), table) != null) {
      return;
    }
    Inheritance inheritance = context.sources().inheritance(table.name()).orElseThrow();
    met.put(table.name(), inheritance);
    for (TableName child : inheritance.children()) {
      From.Named name = new From.Named(at, List.of(child.schema(), child.table()), at, true);
      collect(at, (Table) context.sources().find(name, child.source()), family);
    }
  }

  Scalar regclass(Scalar tableOid, SqlType type) {
    requireOneSource(Refusal.NOWHERE);
    List<Scalar> branches = new ArrayList<>();
    for (Inheritance table : met.values()) {
      branches.add(Scalars.compare(SpecialForm.EQUAL, tableOid, oid(table)));
      branches.add(new Scalar.Literal(Value.of(table.shownAs()), type));
    }
    branches.add(Scalars.nullOf(type));
    return Scalars.of(SpecialForm.CASE, branches, type);
  }

  /**
   * If the right side is pg_class, joined on its oid to a {@code tableoid} of the left, the names
   * of the tables take its place. No other row of it could match.
   */
  Optional<Entry> asNames(From.Joined joined, Entry left, Entry right) {
    if (!(right.node() instanceof LogicalNode.Scan scan)
        || !scan.table().name().schema().equals("pg_catalog")
        || !scan.table().name().table().equals("pg_class")
        || joined.kind() == From.Joined.Kind.RIGHT
        || joined.kind() == From.Joined.Kind.FULL
        || !(joined.on() instanceof Term.Operation on)
        || !on.symbol().equals("=")) {
      return Optional.empty();
    }
    Scope both = Scope.root(null).with(left.names().plus(right.names()));
    Scalar oid = column(scan, "oid");
    if (on.operands().stream().noneMatch(side -> both.findTableOid(side) != null)
        || on.operands().stream()
            .noneMatch(side -> side instanceof Term.Name name && both.column(name).equals(oid))) {
      return Optional.empty();
    }
    requireOneSource(joined.at());
    List<Scalar.Variable> known = List.of(column(scan, "oid"), column(scan, "relname"));
    List<List<Value>> rows = new ArrayList<>();
    met.forEach((name, table) -> rows.add(List.of(oid(table).value(), Value.of(name.table()))));
    Refusal unknown =
        new Refusal(
            Refusal.NOWHERE,
            "pg_class is not in the log, and only its oid and relname are known",
            "cast tableoid to regclass");
    return Optional.of(
        new Entry(
            new LogicalNode.Values(known, rows),
            right
                .names()
                .mapColumns(
                    field ->
                        known.contains(field.value())
                            ? field
                            : new NamedColumn(
                                field.name(), Scalars.nullOf(field.value().type()), unknown)),
            List.of()));
  }

  /** Two databases may give one oid to different tables. */
  private void requireOneSource(int at) {
    if (met.keySet().stream().map(TableName::source).distinct().count() > 1) {
      throw new Refusal(
          at,
          "the name of a tableoid is not supported where several sources have inheritance",
          "read the children one by one, with UNION ALL");
    }
  }

  private static Scalar.Variable column(LogicalNode.Scan scan, String name) {
    return scan.outputs().get(scan.columns().indexOf(scan.table().column(name)));
  }

  private static Scalar.Literal oid(Inheritance table) {
    return new Scalar.Literal(Value.of(Long.toString(table.oid())), OID);
  }
}
