package dev.deltagate.source.debezium.journal;

import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Problem;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;
import org.apache.commons.io.IOUtils;

/**
 * A JSON Lines file, or a folder of them. Each is read twice: for its changes, and for its ENDs.
 */
public record FileJournal(String path) implements Journal {
  @Override
  public String origin() {
    return "files";
  }

  @Override
  public List<Envelope> samples() throws IOException {
    Map<String, Envelope> first = new LinkedHashMap<>();
    scan(
        event -> {
          if (!event.isEnd() && event.operation() != 't') {
            first.putIfAbsent(event.collection(), event);
          }
        });
    return List.copyOf(first.values());
  }

  @Override
  public List<Envelope> latest() throws IOException {
    Map<String, Envelope> furthest = new HashMap<>();
    ToLongFunction<Envelope> reach =
        event -> event.isEnd() ? event.endLsn().orElse(0) : event.standInCursor();
    scan(
        event ->
            furthest.merge(
                event.isEnd() ? "END" : event.operation() == 'r' ? "read" : "change",
                event,
                (a, b) -> Lsn.isAfter(reach.applyAsLong(a), reach.applyAsLong(b)) ? a : b));
    return List.copyOf(furthest.values());
  }

  /** One transaction may still be open, but of two, the first has ended. */
  @Override
  public List<Problem> check(List<String> collections) throws IOException {
    if (latest().stream().anyMatch(Envelope::isEnd)) {
      return List.of();
    }
    Set<Long> transactions = new HashSet<>();
    scan(
        event -> {
          if (event.isWrite() && transactions.size() < 2) {
            transactions.add(event.xid());
          }
        });
    return transactions.size() < 2
        ? List.of()
        : List.of(
            Problem.of(
                path + " has changes, but no END records to say where transactions end",
                "add the messages of the connector's transaction topic"));
  }

  @Override
  public boolean isRecording() {
    return true;
  }

  @Override
  public Reading open(List<String> collections, Map<String, Lane.Place> places, boolean growing)
      throws IOException {
    Open open = new Open(places, growing);
    open.refresh();
    return open;
  }

  @Override
  public boolean search(Set<String> collections, Predicate<Envelope> test) throws IOException {
    return anyMatch(event -> collections.contains(event.collection()) && test.test(event));
  }

  private void scan(Consumer<Envelope> visitor) throws IOException {
    anyMatch(
        event -> {
          visitor.accept(event);
          return false;
        });
  }

  private boolean anyMatch(Predicate<Envelope> test) throws IOException {
    for (Path file : files()) {
      try (FileLane lane = new FileLane(file, "", event -> true, Lane.Place.START, true)) {
        for (Envelope event = lane.peek(); event != null; event = lane.peek()) {
          if (test.test(event)) {
            return true;
          }
          lane.pop();
        }
      }
    }
    return false;
  }

  private List<Path> files() throws IOException {
    Path root = Path.of(path);
    if (!Files.exists(root)) {
      throw DeltagateException.invalid(
          path + " does not exist", "give a JSON Lines file, or a folder of *.jsonl files");
    }
    if (!Files.isDirectory(root)) {
      return List.of(root);
    }
    try (Stream<Path> entries = Files.list(root)) {
      return entries
          .filter(file -> file.getFileName().toString().matches("[^.].*\\.(jsonl|ndjson|json)"))
          .sorted()
          .toList();
    }
  }

  private final class Open implements Reading {
    private final Map<String, Lane.Place> places;
    private final boolean growing;
    private final Map<String, FileLane> changes = new TreeMap<>();
    private final Map<String, FileLane> ends = new TreeMap<>();

    Open(Map<String, Lane.Place> places, boolean growing) {
      this.places = places;
      this.growing = growing;
    }

    @Override
    public List<Lane> changes() {
      return List.copyOf(changes.values());
    }

    @Override
    public List<Lane> ends() {
      return List.copyOf(ends.values());
    }

    @Override
    public void refresh() throws IOException {
      for (Path file : files()) {
        String name = file.getFileName().toString();
        changes
            .computeIfAbsent(name, key -> lane(file, "changes " + key, event -> !event.isEnd()))
            .refresh();
        ends.computeIfAbsent(name, key -> lane(file, "ends " + key, Envelope::isEnd)).refresh();
      }
    }

    private FileLane lane(Path file, String name, Predicate<Envelope> wanted) {
      return new FileLane(file, name, wanted, places.getOrDefault(name, Lane.Place.START), growing);
    }

    @Override
    public boolean isCaughtUp() {
      return true;
    }

    @Override
    public void close() throws IOException {
      IOUtils.close(
          Stream.concat(changes.values().stream(), ends.values().stream())
              .toArray(FileLane[]::new));
    }
  }
}
