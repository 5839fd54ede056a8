package dev.deltagate.source.postgres.server;

import dev.deltagate.client.postgres.Sql;
import dev.deltagate.model.catalog.Column;
import dev.deltagate.model.change.CapturedTable;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * How the publication includes a table, and what it leaves out.
 *
 * @param entries those for the table, its ancestors and its partitions
 * @param partial the entries that leave out rows, or columns that are read
 * @param wrongOptions whether the publication's options leave something out
 * @param faults all that is left out, in words
 */
public record PublicationCoverage(
    List<TableVersion.Route> routes,
    List<PublicationCatalog.Entry> entries,
    List<PublicationCatalog.Entry> partial,
    boolean viaRoot,
    boolean wrongOptions,
    List<String> faults) {

  /**
   * Whether the table is partitioned or a partition, and whether its stored generated columns must
   * be published. They must if one is read, or if the whole row is the replica identity.
   */
  private static final String NEEDS =
      """
      SELECT c.relkind = 'p' OR c.relispartition AS partitioned,
        EXISTS (SELECT FROM pg_attribute a WHERE a.attrelid = c.oid AND NOT a.attisdropped AND a.attgenerated = 's'
          AND (?::bool OR a.attnum - 1 = ANY (?::int[]))) AS generated
      FROM pg_class c WHERE c.oid = ?
      """;

  /**
   * Reads the catalog.
   *
   * @param parts the object ids of the table, then of its partitions
   * @param wholeRows whether some part has, or needs, {@code REPLICA IDENTITY FULL}
   */
  static PublicationCoverage of(
      PublicationCatalog catalog,
      CapturedTable capture,
      String table,
      List<Long> parts,
      boolean wholeRows)
      throws SQLException {
    String subject = "publication " + catalog.options().publication();
    PublicationCatalog.Header header = catalog.header().orElse(null);
    if (header == null) {
      return new PublicationCoverage(
          List.of(), List.of(), List.of(), false, false, List.of(subject + " does not exist"));
    }
    List<TableVersion.Route> routes = new ArrayList<>();
    List<String> faults = new ArrayList<>();
    List<PublicationCatalog.Entry> partial = new ArrayList<>();
    List<String> read = capture.columns().stream().map(Column::name).toList();
    List<PublicationCatalog.Entry> entries = catalog.entries(header, parts);
    for (PublicationCatalog.Entry entry : entries) {
      if (entry.covers()) {
        routes.add(entry.route());
      }
      if (entry.filters() || (!entry.columns().isEmpty() && !entry.columns().containsAll(read))) {
        partial.add(entry);
        faults.add(
            subject
                + " leaves out "
                + (entry.filters() ? "rows of " : "columns of ")
                + entry.name());
      }
    }
    routes.addAll(catalog.unnamedRoutes(header, parts.get(0)));
    if (routes.isEmpty()) {
      faults.add(subject + " does not include " + table);
    }
    Optional<String> omission =
        Sql.first(
                catalog.connection(),
                NEEDS,
                row -> omission(header, row.getBoolean("partitioned"), row.getBoolean("generated")),
                Boolean.toString(wholeRows),
                Sql.numbers(capture.columns().stream().map(Column::position).toList()),
                parts.get(0).toString())
            .flatMap(found -> found);
    omission.ifPresent(what -> faults.add(subject + " leaves out " + what));
    return new PublicationCoverage(
        routes, entries, partial, header.viaRoot(), omission.isPresent(), faults);
  }

  /** The object id of the entry that lists a table or partition by name, or 0. */
  long entryOf(long table) {
    return entries.stream()
        .filter(entry -> entry.table() == table)
        .mapToLong(entry -> entry.route().entry())
        .findAny()
        .orElse(0);
  }

  private static Optional<String> omission(
      PublicationCatalog.Header header, boolean partitioned, boolean generated) {
    if (!header.complete()) {
      return Optional.of("inserts, updates, deletes or truncates");
    } else if (header.viaRoot() && partitioned) {
      return Optional.of("the truncation of partitions, as it publishes via the partition root");
    } else if (!header.generated() && generated) {
      return Optional.of("generated columns");
    }
    return Optional.empty();
  }
}
