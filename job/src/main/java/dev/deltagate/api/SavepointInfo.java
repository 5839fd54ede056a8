package dev.deltagate.api;

import dev.deltagate.savepoint.Manifest;
import dev.deltagate.savepoint.Savepoint;
import dev.deltagate.savepoint.StateFolder;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * What a savepoint or checkpoint holds.
 *
 * @param format the version of its stored form
 * @param cursors each source's position; a source has none during its first snapshot
 * @param tables the number of mirrored keys of each table
 * @param sizes the bytes of each operator's state
 */
public record SavepointInfo(
    String path,
    Instant taken,
    String pipeline,
    int format,
    Map<String, String> cursors,
    Map<String, Gate> gates,
    List<Result> queries,
    Map<String, Long> tables,
    Map<String, Long> sizes) {

  /** A source's {@code start-after}, and whether the source has reached it. */
  public record Gate(String startAfter, boolean open) {}

  /**
   * A query's result.
   *
   * @param error why it cannot be computed, if so
   * @param errorRow names a row that causes the error, if one does
   * @param lastResync the cursors that its last resync led from and to, if it has had one
   * @param omitted how many rows or groups are left out under {@code on-error: skip}
   * @param firstOmitted the error and the name of one of them, if there is one
   */
  public record Result(
      String name,
      String version,
      List<String> key,
      long rows,
      @Nullable String error,
      @Nullable String errorRow,
      @Nullable String lastResync,
      long omitted,
      @Nullable String firstOmitted) {
    /** A result that has had no resync, and whose error names no row. */
    public Result(
        String name, String version, List<String> key, long rows, @Nullable String error) {
      this(name, version, key, rows, error, null, null, 0, null);
    }
  }

  /** Reads a savepoint's folder. It needs neither a database nor a running job. */
  public static SavepointInfo read(String path) {
    return of(Savepoint.read(StateFolder.locate(path)));
  }

  /** The bytes of all state. */
  public long sizeBytes() {
    return sizes.values().stream().mapToLong(Long::longValue).sum();
  }

  static SavepointInfo of(Savepoint savepoint) {
    Manifest manifest = savepoint.manifest();
    Map<String, Gate> gates = new TreeMap<>();
    manifest
        .gate()
        .spelled()
        .forEach(
            (source, cursor) ->
                gates.put(
                    source,
                    new Gate(
                        cursor,
                        manifest.cursors().reaches(manifest.gate().only(List.of(source))))));
    Map<String, Long> tables = new TreeMap<>();
    manifest.tables().forEach(table -> tables.put(table.layout().table().toString(), table.keys()));
    return new SavepointInfo(
        savepoint.path().replaceFirst("^file:", ""),
        savepoint.taken(),
        manifest.pipeline(),
        manifest.format(),
        manifest.cursors().spelled(),
        gates,
        savepoint.results().stream()
            .map(
                result ->
                    new Result(
                        result.query(),
                        result.version(),
                        result.key(),
                        result.rows(),
                        result.error().isEmpty() ? null : result.error(),
                        result.errorRow().isEmpty() ? null : result.errorRow(),
                        result.lastResync().isEmpty() ? null : result.lastResync(),
                        result.omitted(),
                        result.firstOmitted().isEmpty() ? null : result.firstOmitted()))
            .toList(),
        tables,
        savepoint.sizes());
  }
}
