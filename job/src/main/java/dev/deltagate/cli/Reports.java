package dev.deltagate.cli;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.module.SimpleModule;
import com.fasterxml.jackson.databind.ser.std.ToStringSerializer;
import dev.deltagate.api.Administration;
import dev.deltagate.api.SavepointInfo;
import dev.deltagate.model.cursor.Cursors;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.StringJoiner;
import java.util.TreeSet;

/** Formats status and savepoints for people, and as JSON. */
final class Reports {
  private Reports() {}

  static <T extends Record> String json(T report) {
    return new ObjectMapper()
        .registerModule(
            new SimpleModule().addSerializer(Instant.class, ToStringSerializer.instance))
        .valueToTree(report)
        .toString();
  }

  static String cursors(Map<String, String> cursors) {
    return cursors.isEmpty() ? "no cursor yet" : Cursors.parse(cursors).toString();
  }

  static String line(SavepointInfo savepoint) {
    return savepoint.path()
        + "  "
        + time(savepoint)
        + "  "
        + cursors(savepoint.cursors())
        + "  "
        + bytes(savepoint.sizeBytes());
  }

  static String savepoint(SavepointInfo savepoint) {
    StringJoiner text = new StringJoiner("\n");
    text.add("pipeline " + savepoint.pipeline())
        .add(fact("taken", time(savepoint)))
        .add(fact("format", String.valueOf(savepoint.format())));
    text.add(fact("size", bytes(savepoint.sizeBytes())));
    Set<String> sources = new TreeSet<>(savepoint.cursors().keySet());
    sources.addAll(savepoint.gates().keySet());
    sources.forEach(source -> addPosition(text.add("source " + source), savepoint, source));
    addQueries(text, savepoint);
    text.add("mirror");
    savepoint.tables().forEach((table, keys) -> text.add(fact(table, count(keys, "key"))));
    text.add("operators");
    savepoint
        .sizes()
        .forEach(
            (operator, size) ->
                text.add(fact(operator.replaceFirst("^deltagate-", ""), bytes(size))));
    return text.toString();
  }

  static String status(Administration.Status status) {
    SavepointInfo state = status.state();
    StringJoiner text = new StringJoiner("\n");
    if (!status.running()) {
      text.add("not running on this machine");
    } else {
      text.add(status.problems().isEmpty() ? "running" : "running, but not healthy");
      status.problems().forEach(problem -> text.add(fact("problem", problem)));
    }
    Optional.ofNullable(status.lastEnding())
        .ifPresent(why -> text.add(fact("last run", "ended " + why)));
    text.add(
        fact(
            "state",
            state == null ? "none yet" : bytes(state.sizeBytes()) + ", saved " + time(state)));
    for (Administration.SourceStatus source : status.sources()) {
      text.add("source " + source.name());
      if (state != null) {
        addPosition(text, state, source.name());
      }
      Optional.ofNullable(source.lagBytes()).ifPresent(lag -> text.add(fact("lag", bytes(lag))));
      Optional.ofNullable(source.heldBytes())
          .ifPresent(held -> text.add(fact("WAL held", bytes(held))));
      source.facts().forEach((label, value) -> text.add(fact(label, value)));
    }
    if (state != null) {
      addQueries(text, state);
    }
    status.sinks().forEach(sink -> addSink(text, sink));
    return text.toString();
  }

  private static void addSink(StringJoiner text, Administration.SinkStatus sink) {
    text.add(
        "sink " + sink.sink() + ", of query " + sink.query() + (sink.failing() ? ": failing" : ""));
    text.add(fact("position", cursors(sink.cursors())));
    Optional.ofNullable(sink.backlogBytes())
        .ifPresent(backlog -> text.add(fact("backlog", bytes(backlog) + " of log")));
    if (sink.spooledBytes() > 0) {
      text.add(fact("spool", bytes(sink.spooledBytes())));
    }
    if (sink.deadLetters() > 0) {
      text.add(
          fact(
              "dead letters",
              sink.deadLetters() + ", of which " + sink.deadLettersWaiting() + " waiting"));
    }
    Optional.ofNullable(sink.lastErrorTime())
        .ifPresent(
            at ->
                text.add(
                    fact(
                        "last error",
                        at.truncatedTo(ChronoUnit.SECONDS) + ", " + sink.lastError())));
  }

  private static void addPosition(StringJoiner text, SavepointInfo savepoint, String source) {
    SavepointInfo.Gate gate = savepoint.gates().get(source);
    text.add(
        fact(
            "cursor",
            savepoint.cursors().getOrDefault(source, "none; the snapshot is not complete")));
    text.add(
        fact(
            "gate",
            gate == null
                ? "open (no start-after)"
                : (gate.open() ? "open since " : "shut until ") + gate.startAfter()));
  }

  private static void addQueries(StringJoiner text, SavepointInfo savepoint) {
    for (SavepointInfo.Result query : savepoint.queries()) {
      text.add("query " + query.name())
          .add(fact("result", count(query.rows(), "row")))
          .add(fact("key", query.key().toString()));
      text.add(fact("version", query.version()));
      Optional.ofNullable(query.lastResync())
          .ifPresent(span -> text.add(fact("last resync", span)));
      Optional.ofNullable(query.error()).ifPresent(error -> text.add(fact("in error", error)));
      Optional.ofNullable(query.errorRow()).ifPresent(row -> text.add(fact("row", row)));
      Optional.ofNullable(query.firstOmitted())
          .ifPresent(
              first ->
                  text.add(
                      fact("left out", count(query.omitted(), "row") + ", such as for " + first)));
    }
  }

  private static String fact(String label, String value) {
    return String.format(Locale.ROOT, "  %-12s %s", label, value);
  }

  private static String time(SavepointInfo savepoint) {
    return savepoint.taken().truncatedTo(ChronoUnit.SECONDS).toString();
  }

  private static String count(long count, String noun) {
    return String.format(Locale.ROOT, "%,d %s%s", count, noun, count == 1 ? "" : "s");
  }

  private static String bytes(long bytes) {
    int power = bytes < 1024 ? 0 : (63 - Long.numberOfLeadingZeros(bytes)) / 10;
    return power == 0
        ? bytes + " bytes"
        : String.format(
            Locale.ROOT,
            "%.1f %siB",
            bytes / (double) (1L << (10 * power)),
            "KMGTPE".charAt(power - 1));
  }
}
