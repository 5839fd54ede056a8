package dev.deltagate.source.postgres.reader.catalog;

import dev.deltagate.client.postgres.Sql;
import dev.deltagate.model.catalog.Column;
import dev.deltagate.model.catalog.Table;
import dev.deltagate.model.change.CapturedTable;
import dev.deltagate.model.change.TableLayout;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Problem;
import dev.deltagate.source.postgres.reader.offset.Gap;
import dev.deltagate.source.postgres.reader.offset.LoadedTable;
import dev.deltagate.source.postgres.reader.offset.OutdatedPlan;
import dev.deltagate.source.postgres.reader.offset.StaleTables;
import dev.deltagate.source.postgres.server.SetupProblem;
import dev.deltagate.source.postgres.server.TableInspection;
import dev.deltagate.source.postgres.server.TableVersion;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Compares a table as it now is with the one that the queries were planned for, and with the one
 * that was loaded.
 */
public final class DdlChecks {
  private DdlChecks() {}

  /**
   * Checks that the queries were planned for the table as it now is. If not, it throws {@link
   * OutdatedPlan}.
   */
  public static TableInspection requireAsPlanned(
      CapturedTable capture, Optional<TableInspection> found) {
    Optional<String> change =
        found.isEmpty()
            ? Optional.of("table " + capture.table().name() + " was dropped or renamed")
            : fromPlan(capture, found.get().table());
    if (change.isPresent()) {
      throw new OutdatedPlan(
          DeltagateException.refused(
              change.get(),
              "edit any query that names what is gone, and run the pipeline again with --resync"));
    }
    List<Problem> setupProblems = SetupProblem.explain(found.orElseThrow().setupProblems());
    if (!setupProblems.isEmpty()) {
      throw new OutdatedPlan(
          new DeltagateException(DeltagateException.Kind.REFUSED, setupProblems));
    }
    return found.orElseThrow();
  }

  private static Optional<String> fromPlan(CapturedTable capture, Table now) {
    Table planned = capture.table();
    for (Column column : capture.columns()) {
      String subject = column(column.name(), now);
      Column current = at(now, column.position()).orElse(null);
      if (current == null || !current.name().equals(column.name())) {
        return Optional.of(subject + gone(current));
      } else if (!current.type().equals(column.type())) {
        return Optional.of(
            subject + " changed its type from " + column.type() + " to " + current.type());
      } else if (!current.collation().equals(column.collation())) {
        return Optional.of(subject + " changed its collation");
      }
    }
    for (Column column : planned.columns()) {
      if (at(now, column.position())
          .filter(c -> !computation(c).equals(computation(column)))
          .isPresent()) {
        return Optional.of(
            "generated " + column(column.name(), now) + " changed its expression or type");
      }
    }
    List<Integer> primaryKey = positions(planned, planned.primaryKey());
    if (!positions(now, now.identity()).equals(positions(planned, planned.identity()))
        || (!primaryKey.isEmpty() && !primaryKey.equals(positions(now, now.primaryKey())))) {
      return Optional.of("table " + now.name() + " changed its key or replica identity");
    }
    return Optional.empty();
  }

  /**
   * Throws {@link StaleTables} if rows, or values that are still read, may have changed without a
   * write in the log. Throws another {@link Gap} if the publication may have left writes out.
   */
  public static void requireAsLoaded(
      Connection connection, LoadedTable loaded, CapturedTable wanted, TableInspection now)
      throws SQLException {
    Table table = now.table();
    TableVersion then = loaded.version();
    if (then.oid() != now.version().oid()) {
      throw StaleTables.rows(
          table.name(), "table " + table.name() + " was dropped and created again");
    }
    if (!positions(table, table.identity()).equals(loaded.layout().identity())) {
      throw StaleTables.rows(
          table.name(), "table " + table.name() + " changed its replica identity");
    }
    boolean rewritten = requirePartitions(connection, then, now);
    List<TableLayout.Field> altered = new ArrayList<>();
    for (TableLayout.Field field : loaded.layout().columns()) {
      if (loaded.layout().identity().contains(field.position())
          || wanted.columns().stream().anyMatch(column -> column.name().equals(field.name()))) {
        requireColumn(field, then, now);
        if (rewritten && xmin(then, field) != xmin(now.version(), field)) {
          altered.add(field);
        }
      }
    }
    PublicationChecks.requireUnbroken(connection, then, now);
    if (!altered.isEmpty()) {
      throw new StaleTables(
          List.of(
              new StaleTables.RewrittenColumns(
                  table.name(),
                  altered.stream().map(TableLayout.Field::position).toList(),
                  now.version(),
                  column(altered.get(0).name(), table)
                      + " was altered and its table rewritten, which may have changed its values")));
    }
  }

  private static long xmin(TableVersion version, TableLayout.Field field) {
    return version.column(field.position()).orElseThrow().xmin();
  }

  private static void requireColumn(
      TableLayout.Field field, TableVersion then, TableInspection now) {
    Optional<String> change = fromLoaded(field, then, now);
    if (change.isPresent()) {
      throw StaleTables.column(
          now.table().name(), field.position(), column(field.name(), now.table()) + change.get());
    }
  }

  private static Optional<String> fromLoaded(
      TableLayout.Field field, TableVersion then, TableInspection now) {
    Column current = at(now.table(), field.position()).orElse(null);
    if (current == null || !current.name().equals(field.name())) {
      return Optional.of(gone(current));
    }
    TableVersion.CapturedColumn before = then.column(field.position()).orElseThrow();
    TableVersion.CapturedColumn after = now.version().column(field.position()).orElseThrow();
    if (!after.includes(before.type()) || !before.fields().equals(after.fields())) {
      return Optional.of(" changed its type from " + field.type() + " to " + current.type());
    }
    return after.labels().containsAll(before.labels())
        ? Optional.empty()
        : Optional.of(" has an enum label that was renamed");
  }

  /**
   * Throws {@link StaleTables} if rows may have come or gone with an attached or detached
   * partition.
   *
   * @return whether the table or any partition was rewritten
   */
  private static boolean requirePartitions(
      Connection connection, TableVersion then, TableInspection now) throws SQLException {
    Map<Long, TableVersion.Part> before = then.partsByOid();
    Map<Long, TableVersion.Part> after = now.version().partsByOid();
    boolean rewritten = false;
    for (TableVersion.Part part : then.parts()) {
      TableVersion.Part current = after.get(part.oid());
      if (current == null || current.linkXmin() != part.linkXmin()) {
        throw StaleTables.rows(
            now.table().name(),
            "partition %s of %s was detached or dropped"
                .formatted(
                    Sql.text(connection, "SELECT ?::oid::regclass", Long.toString(part.oid())),
                    now.table().name()));
      }
      rewritten |= current.replaces(part);
    }
    Set<Long> attached = new HashSet<>();
    for (TableInspection.Member member : now.members()) {
      TableVersion.Part part = member.part();
      TableVersion.Part earlier = before.get(part.oid());
      if (earlier == null && (!member.createdAsPartition() || attached.contains(part.parent()))) {
        attached.add(part.oid());
        if (part.filenode() != 0 && !hasNeverHeldRows(connection, part)) {
          throw StaleTables.rows(
              now.table().name(),
              "partition %s was attached to %s, and may have brought rows that are not in the log"
                  .formatted(member.name(), now.table().name()));
        }
      }
    }
    return rewritten;
  }

  private static boolean hasNeverHeldRows(Connection connection, TableVersion.Part part)
      throws SQLException {
    return part.filenode() == part.oid()
        && Sql.holds(connection, "SELECT pg_relation_size(?::oid) = 0", Long.toString(part.oid()));
  }

  /** All that a query takes from the catalog to compute a generated column; empty for any other. */
  private static String computation(Column column) {
    return column.generation().isEmpty()
        ? ""
        : column.generation() + " " + column.type() + " " + column.modifier();
  }

  private static Optional<Column> at(Table table, int position) {
    return table.columns().stream().filter(column -> column.position() == position).findAny();
  }

  private static List<Integer> positions(Table table, List<String> names) {
    return names.stream().map(name -> table.column(name).position()).toList();
  }

  private static String column(String name, Table table) {
    return "column " + name + " of " + table.name();
  }

  private static String gone(@Nullable Column successor) {
    return successor == null ? " was dropped" : " was renamed to " + successor.name();
  }
}
