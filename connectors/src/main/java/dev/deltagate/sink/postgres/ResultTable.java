package dev.deltagate.sink.postgres;

import static java.util.Objects.requireNonNull;

import dev.deltagate.client.postgres.Sql;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.delta.Event;
import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.ValueKeys;
import dev.deltagate.sink.DeadLetters;
import dev.deltagate.sink.SinkQuery;
import java.io.IOException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps a table equal to a query's result. Events are netted by key until they are flushed, so that
 * many small batches cost three statements.
 */
final class ResultTable implements TableUpdater {
  private static final Logger LOG = LoggerFactory.getLogger(ResultTable.class);

  private final SinkTable destination;
  private final SinkQuery sinkQuery;
  private final ResultSchema schema;
  private final DeadLetters deadLetters;
  private final Map<Row, Net> pending = new LinkedHashMap<>();
  private final ByteWriter scratch = new ByteWriter();
  private int pendingBytes;
  private @Nullable RowStatements statements;
  private boolean migrated;

  /** The net effect of one key's pending events. */
  private static final class Net {
    Row row;
    int copies;

    /** Whether a row that the table holds has left, even if another has entered since. */
    boolean replaced;

    Net(Row row) {
      this.row = row;
    }
  }

  ResultTable(SinkTable destination, SinkQuery sinkQuery, DeadLetters deadLetters) {
    this.deadLetters = deadLetters;
    this.destination = destination;
    this.sinkQuery = sinkQuery;
    this.schema = sinkQuery.schema();
  }

  @Override
  public void create() throws SQLException {
    new TableDefinition(destination).create(schema);
  }

  @Override
  public void add(Delta delta) throws SQLException, IOException {
    if (delta instanceof Delta.Failure failure) {
      LOG.warn(
          "query {}: table {} keeps its last result: {}",
          sinkQuery.query(),
          destination.name(),
          failure.message());
    } else if (delta instanceof Delta.Part part) {
      ResultSchema former = part.former();
      if (part.isWholeResult() && part.offset() == 0) {
        empty();
      }
      List<Event> events = former == null ? part.events() : applyEditExits(part, former);
      if (!deadLetters.isEnabled()) {
        events.forEach(this::net);
      } else if (!events.isEmpty()) {
        new PartialTable(destination, schema, deadLetters)
            .apply(part, event -> former == null || event.type() != Event.Type.EXIT, statements());
      }
      if (former != null && part.last()) {
        flush();
        new TableDefinition(destination).finishMigration(former, schema);
        statements = null;
      } else if (pending.size() >= PENDING_ROWS || pendingBytes >= PENDING_BYTES) {
        flush();
      }
    }
  }

  /** An exit from the time of an edit has the former columns, and the key that the table has. */
  @Override
  public void redeliver(Delta.Part letter) throws SQLException, IOException {
    ResultSchema former = letter.former();
    if (former != null && letter.events().get(0).type() == Event.Type.EXIT) {
      applyPartialExits(letter, former);
    } else {
      new PartialTable(destination, schema, deadLetters).apply(letter, event -> true, statements());
    }
  }

  private void applyPartialExits(Delta.Part part, ResultSchema former)
      throws SQLException, IOException {
    new PartialTable(destination, former, deadLetters)
        .apply(
            part,
            event -> event.type() == Event.Type.EXIT,
            new RowStatements(destination, sinkQuery, former));
  }

  /**
   * Deletes all rows before a whole result, and adds any columns that an earlier version lacked.
   */
  private void empty() throws SQLException {
    pending.clear();
    pendingBytes = 0;
    Sql.execute(destination.connection(), "DELETE FROM " + destination.name());
    new TableDefinition(destination).migrate(schema, schema);
    statements = null;
  }

  /**
   * In the resync after an edit, exits have the old columns and come first. This applies them,
   * alters the table before the first other event, and returns the other events.
   */
  private List<Event> applyEditExits(Delta.Part part, ResultSchema former)
      throws SQLException, IOException {
    if (part.offset() == 0) {
      flush();
      migrated = false;
    }
    Map<Boolean, List<Event>> byExit =
        part.events().stream()
            .collect(Collectors.partitioningBy(event -> event.type() == Event.Type.EXIT));
    if (deadLetters.isEnabled() && former.keyed()) {
      applyPartialExits(part, former);
    } else {
      new RowStatements(destination, sinkQuery, former)
          .delete(requireNonNull(byExit.get(true)).stream().map(Event::value).toList());
    }
    List<Event> others = requireNonNull(byExit.get(false));
    if (!migrated && (part.last() || !others.isEmpty())) {
      new TableDefinition(destination).migrate(former, schema);
      migrated = true;
      statements = null;
    }
    return others;
  }

  private void net(Event event) {
    scratch.reset();
    for (int column : schema.key()) {
      ValueKeys.writeIdentity(schema.types().get(column), event.value().get(column), scratch);
    }
    Net net = pending.computeIfAbsent(Row.wrap(scratch.toArray()), key -> new Net(event.value()));
    net.replaced |= event.type() != Event.Type.ENTER && net.copies == 0;
    net.copies += event.type() == Event.Type.ENTER ? 1 : event.type() == Event.Type.EXIT ? -1 : 0;
    net.row = event.value();
    pendingBytes += event.sizeBytes();
  }

  @Override
  public void flush() throws SQLException {
    if (pending.isEmpty()) {
      return;
    }
    List<Row> entered = new ArrayList<>();
    List<Row> updated = new ArrayList<>();
    List<Row> left = new ArrayList<>();
    for (Net net : pending.values()) {
      (net.copies > 0 ? entered : left).addAll(Collections.nCopies(Math.abs(net.copies), net.row));
      if (net.copies == 0 && net.replaced && schema.keyed()) {
        updated.add(net.row);
      }
    }
    pending.clear();
    pendingBytes = 0;
    RowStatements rows = statements();
    rows.delete(left);
    rows.update(updated);
    rows.insert(entered);
  }

  private RowStatements statements() throws SQLException {
    if (statements == null) {
      statements = new RowStatements(destination, sinkQuery, schema);
    }
    return statements;
  }
}
