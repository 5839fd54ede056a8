package dev.deltagate.source.postgres.server;

import dev.deltagate.client.postgres.Sql;
import dev.deltagate.model.cursor.Lsn;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * Facts that a pipeline writes in the comment of its managed publication, so that {@code
 * start-after} can still use them when the state is lost: which transactions had ended by the last
 * snapshot, and which partitions each table has had since. For example:
 *
 * <pre>
 * Managed by Deltagate. Transactions before 750 ended by 0/1A2B3C8. Partitions of 16390: {16395}
 * </pre>
 */
public final class PublicationComment {
  private static final Pattern TEXT =
      Pattern.compile(
          "(Managed by Deltagate\\. Transactions before (\\d+) ended by (\\w+/\\w+)\\.)(.*)");

  private final PublicationCatalog catalog;

  PublicationComment(PublicationCatalog catalog) {
    this.catalog = catalog;
  }

  /**
   * Records that all transactions with an id below {@code xid} had ended by a snapshot's position.
   */
  public void recordHorizon(long xid, long position) throws SQLException {
    if (isWritable()) {
      write(
          "Managed by Deltagate. Transactions before %s ended by %s."
              .formatted(xid, Lsn.format(position)));
    }
  }

  /** The recorded transaction id, if all before it ended at or before {@code position}. */
  public OptionalLong horizon(long position) throws SQLException {
    return readSince(position).stream().mapToLong(text -> Long.parseLong(text.group(2))).findAny();
  }

  /** Records the partitions of tables that have lost none since the last snapshot. */
  public void recordPartitions(List<TableVersion> tables) throws SQLException {
    String partitions =
        tables.stream()
            .filter(TableVersion::isPartitioned)
            .map(table -> heading(table) + Sql.numbers(table.leaves().stream().sorted().toList()))
            .collect(Collectors.joining());
    Optional<Matcher> text = read().filter(found -> !found.group(4).equals(partitions));
    if (text.isPresent() && isWritable()) {
      write(text.get().group(1) + partitions);
    }
  }

  /** Every partition that a pipeline saw in the table at or after {@code position}, if known. */
  public Optional<Set<Long>> partitionsSince(long position, TableVersion table)
      throws SQLException {
    Pattern list = Pattern.compile(heading(table) + "\\{([\\d,]*)}");
    return (isWritable() ? readSince(position) : Optional.<Matcher>empty())
        .map(text -> list.matcher(text.group(4)))
        .filter(Matcher::find)
        .map(
            found ->
                Arrays.stream(found.group(1).split(",", -1))
                    .filter(oid -> !oid.isEmpty())
                    .map(Long::valueOf)
                    .collect(Collectors.toSet()));
  }

  private static String heading(TableVersion table) {
    return " Partitions of " + table.oid() + ": ";
  }

  private boolean isWritable() throws SQLException {
    return catalog.isOurs() && !catalog.isReadOnly();
  }

  private Optional<Matcher> readSince(long position) throws SQLException {
    return read().filter(text -> !Lsn.isAfter(Lsn.parse(text.group(3)), position));
  }

  private Optional<Matcher> read() throws SQLException {
    return Sql.first(
            catalog.connection(),
            "SELECT coalesce(obj_description(oid, 'pg_publication'), '') FROM pg_publication WHERE pubname = ?",
            row -> TEXT.matcher(row.getString(1)),
            catalog.options().publication())
        .filter(Matcher::matches);
  }

  private void write(String text) throws SQLException {
    Sql.executeInTransaction(
        catalog.connection(),
        "COMMENT ON PUBLICATION %s IS %s"
            .formatted(Sql.identifier(catalog.options().publication()), Sql.literal(text)));
  }
}
