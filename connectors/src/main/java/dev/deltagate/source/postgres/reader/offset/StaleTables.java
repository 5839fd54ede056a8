package dev.deltagate.source.postgres.reader.offset;

import dev.deltagate.model.catalog.TableName;
import dev.deltagate.source.postgres.server.TableVersion;
import java.util.List;
import java.util.stream.Collectors;

/**
 * A gap in some tables only: DDL has changed their rows without logging that, or may have. Reading
 * those tables again repairs it.
 */
public final class StaleTables extends Gap {
  private static final long serialVersionUID = 1L;

  /** What is wrong with one table. */
  public sealed interface Finding {
    TableName table();

    String reason();
  }

  /** Rows may have come or gone. */
  public record StaleRows(TableName table, String reason) implements Finding {}

  /** The column at this position has other values. */
  public record StaleColumn(TableName table, int position, String reason) implements Finding {}

  /**
   * These columns were rewritten to the same type or a wider one. The catalog does not say whether
   * a {@code USING} clause changed their values. Nothing else is wrong with the table.
   */
  public record RewrittenColumns(
      TableName table, List<Integer> positions, TableVersion now, String reason)
      implements Finding {}

  private final transient List<Finding> findings;

  public StaleTables(List<Finding> findings) {
    super(findings.stream().map(Finding::reason).collect(Collectors.joining("; ")));
    this.findings = List.copyOf(findings);
  }

  public static StaleTables rows(TableName table, String reason) {
    return new StaleTables(List.of(new StaleRows(table, reason)));
  }

  public static StaleTables column(TableName table, int position, String reason) {
    return new StaleTables(List.of(new StaleColumn(table, position, reason)));
  }

  public List<Finding> findings() {
    return findings;
  }
}
