package dev.deltagate.source.postgres.server;

import dev.deltagate.catalog.Column;
import dev.deltagate.cursor.Lsn;
import dev.deltagate.postgres.Sql;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Problem;
import dev.deltagate.source.Capture;
import dev.deltagate.value.Digest;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** The publication that a source reads: what it sends, and, if it is managed, its upkeep. */
public final class Publication {
  /** The catalogs differ between versions, so the newer columns are read through jsonb. */
  private static final String SETTINGS =
      """
      SELECT p.oid, p.xmin AS version, puballtables, pubviaroot, pg_has_role(pubowner, 'USAGE') AS owned,
        pubinsert AND pubupdate AND pubdelete AND pubtruncate AS complete,
        coalesce(to_jsonb(p) ->> 'pubgencols', 's') = 's' AS generated
      FROM pg_publication p WHERE pubname = ?
      """;

  private static final String LINEAGE =
      """
      WITH RECURSIVE lineage (oid) AS (
        SELECT ?::oid UNION SELECT inhparent FROM lineage JOIN pg_inherits ON inhrelid = lineage.oid
          JOIN pg_class c ON c.oid = inhrelid AND c.relispartition)
      """;

  private static final String ENTRIES =
      LINEAGE
          + """
          SELECT r.oid, r.xmin AS version, r.prrelid, r.prrelid IN (TABLE lineage) AS covers,
            r.prrelid::regclass::text AS name, j ->> 'prqual' IS NOT NULL AS filters,
            CASE WHEN j ->> 'prattrs' IS NOT NULL THEN ARRAY(SELECT attname::text FROM pg_attribute
              WHERE attrelid = r.prrelid AND j -> 'prattrs' @> to_jsonb(attnum)) END AS columns
          FROM pg_publication_rel r, to_jsonb(r) j
          WHERE r.prpubid = ? AND (r.prrelid IN (TABLE lineage) OR r.prrelid = ANY (?::oid[]))
          """;

  private static final String SCHEMAS =
      LINEAGE
          + """
          SELECT s.oid, s.xmin AS version FROM pg_publication_namespace s
          WHERE s.pnpubid = ? AND s.pnnspid IN (SELECT relnamespace FROM pg_class WHERE oid IN (TABLE lineage))
          """;

  private static final String NEEDS =
      """
      SELECT c.relkind = 'p' OR c.relispartition AS partitioned,
        EXISTS (SELECT FROM pg_attribute a WHERE a.attrelid = c.oid AND NOT a.attisdropped AND a.attgenerated = 's'
          AND (c.relreplident = 'f' OR a.attnum - 1 = ANY (?::int[]))) AS generated
      FROM pg_class c WHERE c.oid = ?
      """;

  private static final Pattern HORIZON =
      Pattern.compile("Managed by Deltagate\\. Transactions before (\\d+) ended by (\\w+/\\w+)\\.");

  private final Connection connection;
  private final SourceOptions options;
  private final String name;

  /** How the publication includes a table, and what it leaves out. */
  record Coverage(List<Imprint.Route> routes, List<Problem> faults) {}

  private record Header(
      String oid,
      long version,
      boolean all,
      boolean viaRoot,
      boolean owned,
      boolean complete,
      boolean generated) {}

  private record Entry(
      long oid,
      long version,
      long table,
      boolean covers,
      String name,
      boolean filters,
      List<String> columns) {}

  public Publication(Connection connection, SourceOptions options) {
    this.connection = connection;
    this.options = options;
    this.name = Sql.identifier(options.publication());
  }

  Coverage coverage(Capture capture, List<Survey.Member> members) throws SQLException {
    Header header = header().orElse(null);
    String table = members.get(0).name();
    if (header == null) {
      return new Coverage(
          List.of(), List.of(fault("does not exist", create() + "\n" + add(table))));
    }
    List<Imprint.Route> routes = new ArrayList<>();
    List<Problem> faults = new ArrayList<>();
    String oid = Long.toString(members.get(0).part().oid());
    List<String> read = capture.columns().stream().map(Column::name).toList();
    for (Entry entry : entries(header, members)) {
      if (entry.covers) {
        routes.add(new Imprint.Route(entry.oid, entry.version, header.version));
      }
      if (entry.filters || (!entry.columns.isEmpty() && !entry.columns.containsAll(read))) {
        faults.add(
            fault(
                "leaves out " + (entry.filters ? "rows" : "columns") + " of " + entry.name,
                remove(entry.name) + " " + add(entry.name)));
      }
    }
    if (header.all) {
      routes.add(new Imprint.Route(Long.parseLong(header.oid), header.version, header.version));
    } else if (Sql.majorVersion(connection) >= 15) {
      Sql.RowReader<Imprint.Route> route =
          row -> new Imprint.Route(row.getLong("oid"), row.getLong("version"), header.version);
      routes.addAll(Sql.list(connection, SCHEMAS, route, oid, header.oid));
    }
    if (routes.isEmpty()) {
      faults.add(fault("does not include " + table, add(table)));
    }
    String positions = Sql.numbers(capture.columns().stream().map(Column::position).toList());
    String reset = reset();
    Sql.first(connection, NEEDS, row -> omission(header, row), positions, oid)
        .flatMap(omission -> omission)
        .ifPresent(omission -> faults.add(fault("leaves out " + omission, reset)));
    return new Coverage(routes, faults);
  }

  private static Optional<String> omission(Header header, ResultSet needs) throws SQLException {
    if (!header.complete) {
      return Optional.of("inserts, updates, deletes or truncates");
    } else if (header.viaRoot && needs.getBoolean("partitioned")) {
      return Optional.of("the truncation of partitions, as it publishes via the partition root");
    } else if (!header.generated && needs.getBoolean("generated")) {
      return Optional.of("generated columns");
    }
    return Optional.empty();
  }

  /**
   * What keeps the publication from serving these tables, counting what {@link #cover} can mend.
   */
  private List<Problem> problems(List<Survey> surveys) throws SQLException {
    Optional<Header> header = header();
    if (!isOurs(header)) {
      return surveys.stream().flatMap(survey -> survey.faults().stream()).distinct().toList();
    }
    List<String> missing = new ArrayList<>();
    if (header.isEmpty()
        && !Sql.holds(connection, "SELECT has_database_privilege(current_database(), 'CREATE')")) {
      missing.add("the CREATE privilege on the database");
    }
    List<Survey> due = surveys.stream().filter(survey -> !survey.faults().isEmpty()).toList();
    for (Survey survey : due) {
      String owns = "SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = ?";
      if (!Sql.holds(connection, owns, Long.toString(survey.imprint().oid()))) {
        missing.add("ownership of " + survey.name());
      }
    }
    if (missing.isEmpty()) {
      return List.of();
    }
    String tables = due.stream().map(Survey::name).collect(Collectors.joining(", "));
    return List.of(
        new Problem(
            "role "
                + options.endpoint().user()
                + " may not set up publication "
                + options.publication(),
            "it lacks " + String.join(", and ", missing),
            "have an administrator run:\n"
                + (header.isEmpty() ? create() + "\n" : "")
                + add(tables)));
  }

  /**
   * Makes the publication send every change of these tables, and takes nothing out of it. Returns
   * the tables as they were before.
   *
   * @throws DeltagateException with every reason why it cannot, before anything is changed
   */
  public List<Survey> cover(List<Capture> captures) throws SQLException {
    return Sql.transaction(
        connection,
        "",
        () -> {
          Sql.texts(connection, "SELECT pg_advisory_xact_lock(?)", Long.toString(Digest.of(name)));
          List<Survey> surveys = new ArrayList<>();
          List<Problem> problems = check(captures, surveys);
          if (!problems.isEmpty()) {
            throw new DeltagateException(DeltagateException.Kind.INVALID, problems);
          }
          if (isOurs(header())) {
            mend(surveys);
          }
          return surveys;
        });
  }

  /**
   * Everything that keeps these tables from being read. Adds the readable ones to {@code surveys}.
   */
  List<Problem> check(List<Capture> captures, List<Survey> surveys) throws SQLException {
    Surveyor surveyor = new Surveyor(connection, options);
    List<Problem> problems = new ArrayList<>();
    for (Capture capture : captures) {
      Optional<Survey> survey = surveyor.survey(capture);
      if (survey.isEmpty()) {
        problems.add(
            Problem.of(
                "table " + capture.table().name() + " does not exist",
                "create it, or edit the queries"));
      }
      survey.ifPresent(found -> problems.addAll(found.obstacles()));
      survey.ifPresent(surveys::add);
    }
    problems.addAll(problems(surveys));
    return problems;
  }

  private void mend(List<Survey> surveys) throws SQLException {
    if (header().isEmpty()) {
      Sql.execute(connection, create());
    }
    Header header = header().orElseThrow();
    if (!header.complete || header.viaRoot || !header.generated) {
      Sql.execute(connection, reset());
    }
    for (Survey survey : surveys) {
      boolean listed = header.all;
      for (Entry entry : entries(header, survey.members())) {
        if (entry.filters || !entry.columns.isEmpty()) {
          Sql.execute(connection, remove(entry.name));
        } else {
          listed |= entry.table == survey.imprint().oid();
        }
      }
      if (!listed) {
        Sql.execute(connection, add(survey.name()));
      }
    }
  }

  /** Takes every other table out of a managed publication. */
  public void keepOnly(List<Long> tables) throws SQLException {
    Optional<Header> header = header();
    if (header.isPresent() && isOurs(header)) {
      String others =
          "SELECT prrelid::regclass FROM pg_publication_rel WHERE prpubid = ? AND prrelid <> ALL (?::oid[])";
      for (String table : Sql.texts(connection, others, header.get().oid, Sql.numbers(tables))) {
        Sql.execute(connection, remove(table));
      }
    }
  }

  /** Whether the publication now sends a table's changes. */
  public boolean sends(long table) throws SQLException {
    return Sql.holds(
        connection,
        """
        SELECT true FROM pg_publication_tables t, pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
        WHERE t.pubname = ? AND c.oid = ? AND (t.schemaname, t.tablename) = (n.nspname, c.relname)
        """,
        options.publication(),
        Long.toString(table));
  }

  /**
   * Notes, where it outlives the pipeline's state, that all ids before one had ended by a position.
   */
  public void noteHorizon(long xid, long position) throws SQLException {
    if (isOurs(header())) {
      Sql.execute(
          connection,
          "COMMENT ON PUBLICATION %s IS 'Managed by Deltagate. Transactions before %s ended by %s.'"
              .formatted(name, xid, Lsn.format(position)));
    }
  }

  /** The noted transaction id, if all before it ended at or before {@code position}. */
  public OptionalLong horizon(long position) throws SQLException {
    String note =
        "SELECT coalesce(obj_description(oid, 'pg_publication'), '') FROM pg_publication WHERE pubname = ?";
    return Sql.texts(connection, note, options.publication()).stream()
        .map(HORIZON::matcher)
        .filter(found -> found.matches() && !Lsn.isAfter(Lsn.parse(found.group(2)), position))
        .mapToLong(found -> Long.parseLong(found.group(1)))
        .findAny();
  }

  /** Drops a managed publication, and says whether there was one. */
  public boolean drop() throws SQLException {
    Optional<Header> header = header();
    if (header.isEmpty() || !isOurs(header)) {
      return false;
    }
    Sql.execute(connection, "DROP PUBLICATION " + name);
    return true;
  }

  private boolean isOurs(Optional<Header> header) {
    return options.managed() && header.map(Header::owned).orElse(true);
  }

  private Optional<Header> header() throws SQLException {
    return Sql.first(
        connection,
        SETTINGS,
        row ->
            new Header(
                row.getString("oid"),
                row.getLong("version"),
                row.getBoolean("puballtables"),
                row.getBoolean("pubviaroot"),
                row.getBoolean("owned"),
                row.getBoolean("complete"),
                row.getBoolean("generated")),
        options.publication());
  }

  /** The entries for a table, its ancestors and its partitions. */
  private List<Entry> entries(Header header, List<Survey.Member> members) throws SQLException {
    List<Long> oids = members.stream().map(member -> member.part().oid()).toList();
    return Sql.list(
        connection,
        ENTRIES,
        row ->
            new Entry(
                row.getLong("oid"),
                row.getLong("version"),
                row.getLong("prrelid"),
                row.getBoolean("covers"),
                row.getString("name"),
                row.getBoolean("filters"),
                Sql.array(row, "columns")),
        oids.get(0).toString(),
        header.oid,
        Sql.numbers(oids));
  }

  private Problem fault(String what, String sql) {
    return Problem.of("publication " + options.publication() + " " + what, "run: " + sql);
  }

  private String create() throws SQLException {
    boolean generated = Sql.majorVersion(connection) >= 18;
    return "CREATE PUBLICATION "
        + name
        + (generated ? " WITH (publish_generated_columns = stored);" : ";");
  }

  private String reset() throws SQLException {
    return "ALTER PUBLICATION %s SET (publish = 'insert, update, delete, truncate', publish_via_partition_root = false%s);"
        .formatted(
            name, Sql.majorVersion(connection) >= 18 ? ", publish_generated_columns = stored" : "");
  }

  private String add(String tables) {
    return "ALTER PUBLICATION " + name + " ADD TABLE " + tables + ";";
  }

  private String remove(String table) {
    return "ALTER PUBLICATION " + name + " DROP TABLE ONLY " + table + ";";
  }
}
