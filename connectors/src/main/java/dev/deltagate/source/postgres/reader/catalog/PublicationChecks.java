package dev.deltagate.source.postgres.reader.catalog;

import dev.deltagate.source.postgres.reader.offset.Gap;
import dev.deltagate.source.postgres.reader.offset.StaleTables;
import dev.deltagate.source.postgres.server.TableInspection;
import dev.deltagate.source.postgres.server.TableRewrite;
import dev.deltagate.source.postgres.server.TableVersion;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Checks that all of a table's writes were published between two catalog checks. That is so if, all
 * that time, the table was logged, the publication included it by at least one {@link
 * TableVersion.Route}, and no row filter or column list applied to it. Each failure is a {@link
 * Gap}.
 */
final class PublicationChecks {
  private PublicationChecks() {}

  static void requireUnbroken(Connection connection, TableVersion then, TableInspection now)
      throws SQLException {
    if (!now.faults().isEmpty()) {
      throw new Gap(now.faults().get(0));
    }
    requireRoute(then, now);
    Map<Long, TableVersion.Part> before = then.partsByOid();
    for (TableInspection.Member member : now.members()) {
      TableVersion.Part earlier = before.get(member.part().oid());
      if (member.part().filenode() == 0) {
        continue;
      }
      if (earlier != null && earlier.entry() != 0) {
        // PostgreSQL refuses SET UNLOGGED on a table that a publication lists, and adding a row
        // filter replaces the entry. So an unchanged entry rules out both.
        if (earlier.entry() != member.part().entry()) {
          throw altered(now);
        }
      } else if (mayHaveBeenUnlogged(connection, then, now, member, earlier)) {
        throw StaleTables.rows(
            now.table().name(),
            "table " + member.name() + " was rewritten, and may have been unlogged for a time");
      }
    }
  }

  private static void requireRoute(TableVersion then, TableInspection now) {
    TableVersion later = now.version();
    if (then.routes().stream()
        .noneMatch(route -> later.routes().stream().anyMatch(route::hasSameEntry))) {
      throw altered(now);
    }
    if (then.isFormatOne()) {
      return;
    }
    if (then.routes().stream().noneMatch(later.routes()::contains)) {
      throw new Gap(
          "table %s or an ancestor changed its schema or parent, and may have left the publication for a time"
              .formatted(now.table().name()));
    }
    // With publish_via_partition_root, a table that is attached to another has its writes sent
    // under the parent's name. Attaching updates the pg_attribute row of every column, so one
    // unchanged row proves that it did not happen.
    if (now.viaRoot()
        && IntStream.range(0, then.attributes().size())
            .filter(i -> !later.attributes().get(i).isDropped())
            .noneMatch(i -> then.attributes().get(i).equals(later.attributes().get(i)))) {
      throw new Gap(
          "table %s may have been a partition for a time, and published under its parent's name"
              .formatted(now.table().name()));
    }
  }

  /**
   * Whether the table's last rewrite may have been {@code SET LOGGED}. The catalog does not say, so
   * this is true of any rewrite by {@code ALTER TABLE} that no added or retyped column explains.
   */
  private static boolean mayHaveBeenUnlogged(
      Connection connection,
      TableVersion then,
      TableInspection now,
      TableInspection.Member member,
      TableVersion.@Nullable Part earlier)
      throws SQLException {
    TableVersion.Part part = member.part();
    if (part.filenode() == (earlier == null ? part.oid() : earlier.filenode())) {
      return false;
    }
    // VACUUM FULL and TRUNCATE keep the TOAST table, and ALTER TABLE makes a new one.
    boolean toasted = earlier != null && earlier.toast() != 0 && part.toast() != 0;
    if (earlier != null
        && ((toasted && earlier.toast() == part.toast())
            || (then.isFormatOne()
                && (member.listed() || earlier.columnXminSum() != part.columnXminSum())))) {
      return false;
    }
    TableRewrite rewrite = TableRewrite.last(connection, part);
    return (then.isFormatOne() || !rewrite.wasForAColumn(connection, then, now.version()))
        && (toasted || rewrite.wasAlterTable(connection, now, part));
  }

  private static Gap altered(TableInspection now) {
    return new Gap(
        "the publication was altered, and may have left out changes to " + now.table().name());
  }
}
