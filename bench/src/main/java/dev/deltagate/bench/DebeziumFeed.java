package dev.deltagate.bench;

import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.stream.Collectors;
import org.apache.flink.util.FileUtils;
import org.postgresql.PGConnection;

/**
 * Files of Debezium's JSON events, without schemas and with decimals as strings. Triggers record
 * the arena's writes, and each release adds one file for each table, and one with the transactions'
 * BEGIN and END records. Flink SQL has no use for that one.
 */
final class DebeziumFeed implements Feed {
  private static final String TRANSACTIONS = "transactions";

  /** A write's number gives its LSN. The snapshot is at 1000, before all of them. */
  private static final String RECORDER =
      """
      CREATE UNLOGGED TABLE writes (
        lsn bigint GENERATED ALWAYS AS IDENTITY (START 2000 INCREMENT 100),
        xid bigint DEFAULT txid_current(),
        ms bigint DEFAULT 1000 * extract(epoch FROM now()),
        name text, op text, before json, after json);
      CREATE FUNCTION source(name text, snapshot text, xid bigint, lsn bigint, ms bigint) RETURNS text LANGUAGE sql AS $$
        SELECT '{"version":"3.6.1.Final","connector":"postgresql","name":"shop","ts_ms":' || ms || ',"snapshot":"' || snapshot
          || '","db":"arena","sequence":"[null,\\"' || lsn || '\\"]","schema":"public","table":"' || name
          || '","txId":' || xid || ',"lsn":' || lsn || ',"xmin":null}' $$
      """;

  private static final String TRIGGER =
      """
      CREATE FUNCTION image(r %1$s) RETURNS json LANGUAGE sql STRICT AS 'SELECT row_to_json(c) FROM (SELECT %2$s) c';
      CREATE FUNCTION record_%1$s() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        INSERT INTO writes (name, op, before, after)
        VALUES (TG_TABLE_NAME, CASE TG_OP WHEN 'INSERT' THEN 'c' WHEN 'UPDATE' THEN 'u' ELSE 'd' END, image(OLD), image(NEW));
        RETURN NULL;
      END $$;
      CREATE TRIGGER recorder AFTER INSERT OR UPDATE OR DELETE ON %1$s FOR EACH ROW EXECUTE FUNCTION record_%1$s()
      """;

  /** {@code %2$s} is whether this table's last row ends the snapshot. */
  private static final String SNAPSHOT =
      """
      SELECT '{"before":null,"after":' || image(r) || ',"source":'
        || source('%1$s', CASE WHEN %2$s AND lead(true) OVER () IS NULL THEN 'last' ELSE 'true' END, 1, 1000, %3$d)
        || ',"transaction":null,"op":"r","ts_ms":%3$d}'
      FROM %1$s r
      """;

  private static final String CHANGES =
      """
      SELECT '{"before":' || coalesce(before, 'null') || ',"after":' || coalesce(after, 'null')
        || ',"source":' || source(name, 'false', xid, lsn, ms)
        || ',"transaction":{"id":"' || xid || ':' || lsn || '","total_order":' || total
        || ',"data_collection_order":' || row_number() OVER (PARTITION BY xid ORDER BY lsn)
        || '},"op":"' || op || '","ts_ms":' || ms || '}'
      FROM (SELECT *, row_number() OVER (PARTITION BY xid ORDER BY lsn) AS total FROM writes) w
      WHERE name = '%s' ORDER BY lsn
      """;

  private static final String BOUNDARIES =
      """
      SELECT line FROM (
        SELECT xid, min(first) AS first, max(last) + 50 AS ending, sum(events) AS events, min(ms) AS ms,
          string_agg('{"data_collection":"public.' || name || '","event_count":' || events || '}', ',') AS counts
        FROM (SELECT xid, name, min(lsn) AS first, max(lsn) AS last, count(*) AS events, min(ms) AS ms FROM writes GROUP BY xid, name) t
        GROUP BY xid) x,
      LATERAL (VALUES
        (first, '{"status":"BEGIN","id":"' || xid || ':' || first || '","event_count":null,"data_collections":null,"ts_ms":' || ms || '}'),
        (ending, '{"status":"END","id":"' || xid || ':' || ending || '","event_count":' || events
          || ',"data_collections":[' || counts || '],"ts_ms":' || ms || '}')) r (lsn, line)
      ORDER BY lsn
      """;

  private final Arena arena;
  private final Path folder = Files.createTempDirectory("deltagate-bench");
  private final Path staged = Files.createDirectory(folder.resolve("staged"));
  private final Path allEvents = Files.createDirectory(folder.resolve("all"));
  private final Path byTable = folder.resolve("tables");
  private int releases;

  /** Writes the snapshot. */
  DebeziumFeed(Arena arena) throws SQLException, IOException {
    this.arena = arena;
    arena.execute(RECORDER);
    int tablesLeft = arena.workload.tables().size();
    long millis = System.currentTimeMillis();
    for (Table table : arena.workload.tables()) {
      arena.execute(TRIGGER.formatted(table.name(), imageColumns(table)));
      export(table.name(), SNAPSHOT.formatted(table.name(), --tablesLeft == 0, millis));
    }
    release();
  }

  private static String imageColumns(Table table) {
    return table.types().entrySet().stream()
        .map(
            column ->
                "r." + column.getKey() + (column.getValue().startsWith("numeric") ? "::text" : ""))
        .collect(Collectors.joining(", "));
  }

  @Override
  public Assignment.Input input() {
    return new Assignment.EventFiles(allEvents.toString(), byTable.toString());
  }

  @Override
  public void hold() {}

  @Override
  public void stage() throws SQLException, IOException {
    for (Table table : arena.workload.tables()) {
      export(table.name(), CHANGES.formatted(table.name()));
    }
    export(TRANSACTIONS, BOUNDARIES);
    arena.execute("TRUNCATE writes");
  }

  /** The quote and delimiter are characters that no event has, so lines are written as they are. */
  private void export(String name, String lines) throws SQLException, IOException {
    try (OutputStream file =
        new BufferedOutputStream(Files.newOutputStream(staged.resolve(name)))) {
      arena
          .connection
          .unwrap(PGConnection.class)
          .getCopyAPI()
          .copyOut(
              "COPY (" + lines + ") TO STDOUT (FORMAT csv, QUOTE e'\\x01', DELIMITER e'\\x02')",
              file);
    }
  }

  /** Each file appears whole, and the END records after their changes. */
  @Override
  public void release() throws IOException {
    for (Table table : arena.workload.tables()) {
      Path file = staged.resolve(table.name());
      if (Files.exists(file)) {
        Path own = Files.createDirectories(byTable.resolve(table.name()));
        Files.createLink(own.resolve(fileName(table.name())), file);
        Files.move(file, allEvents.resolve(fileName(table.name())));
      }
    }
    if (Files.exists(staged.resolve(TRANSACTIONS))) {
      Files.move(staged.resolve(TRANSACTIONS), allEvents.resolve(fileName(TRANSACTIONS)));
    }
    releases++;
  }

  private String fileName(String name) {
    return "%03d-%s.jsonl".formatted(releases, name);
  }

  @Override
  public void close() {
    FileUtils.deleteDirectoryQuietly(folder.toFile());
  }
}
