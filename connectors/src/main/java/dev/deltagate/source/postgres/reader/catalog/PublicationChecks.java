package dev.deltagate.source.postgres.reader.catalog;

import dev.deltagate.source.postgres.reader.offset.Gap;
import dev.deltagate.source.postgres.server.TableInspection;
import dev.deltagate.source.postgres.server.TableRewrite;
import dev.deltagate.source.postgres.server.TableVersion;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Checks that a table's writes were published all the time between two looks at the catalog. A
 * write is published if the table is logged, if some route includes it, and if its own entry does
 * not filter it. Each failure is a {@link Gap}.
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
        // While it is listed, it cannot be unlogged, nor be given a filter without a new entry.
        if (earlier.entry() != member.part().entry()) {
          throw altered(now);
        }
      } else if (mayHaveBeenUnlogged(connection, then, now, member, earlier)) {
        throw new Gap(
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
    // Attaching a table writes all its columns' catalog rows again.
    if (now.viaRoot()
        && IntStream.range(0, then.attributes().size())
            .filter(i -> !later.attributes().get(i).isDropped())
            .noneMatch(i -> then.attributes().get(i).equals(later.attributes().get(i)))) {
      throw new Gap(
          "table %s may have been a partition for a time, and published under its parent's name"
              .formatted(now.table().name()));
    }
  }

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
