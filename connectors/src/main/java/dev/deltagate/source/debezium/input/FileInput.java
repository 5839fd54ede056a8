package dev.deltagate.source.debezium.input;

import com.fasterxml.jackson.databind.JsonNode;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Problem;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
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
public record FileInput(String path) implements StoredInput {
  /** What the names of a file's two queues start with. */
  private static final String CHANGES = "changes ";

  private static final String ENDS = "ends ";

  @Override
  public String origin() {
    return "files";
  }

  @Override
  public List<Envelope> samples() throws IOException {
    Map<String, Envelope> first = new LinkedHashMap<>();
    Map<String, Envelope> last = new LinkedHashMap<>();
    scan(
        event -> {
          if (event.hasRow()) {
            first.putIfAbsent(event.collection(), event);
            last.put(event.collection(), event);
          }
        });
    return Stream.concat(first.values().stream(), last.values().stream()).toList();
  }

  @Override
  public List<Envelope> latest() throws IOException {
    Map<String, Envelope> highestLsn = new HashMap<>();
    ToLongFunction<Envelope> reach =
        event -> event.isEnd() ? event.endLsn().orElse(0) : event.fallbackCursor();
    scan(
        event ->
            highestLsn.merge(
                event.isEnd() ? "END" : event.operation() == 'r' ? "read" : "change",
                event,
                (a, b) -> Lsn.isAfter(reach.applyAsLong(a), reach.applyAsLong(b)) ? a : b));
    return List.copyOf(highestLsn.values());
  }

  /**
   * Finds files that lack END records. The changes of one transaction without an END are normal,
   * since it may still be open. With two, the first must have ended.
   */
  @Override
  public List<Problem> check(List<String> collections) throws IOException {
    Set<Long> transactions = new HashSet<>();
    boolean hasEnd =
        anyMatch(
            event -> {
              if (event.isWrite() && transactions.size() < 2) {
                transactions.add(event.xid());
              }
              return event.isEnd();
            });
    return hasEnd || transactions.size() < 2
        ? List.of()
        : List.of(
            Problem.of(
                path + " has changes, but no END records to say where transactions end",
                "add the messages of the connector's transaction topic"));
  }

  @Override
  public boolean mayHold(String queue, String collection) {
    return queue.startsWith(CHANGES);
  }

  @Override
  public boolean isFileBased() {
    return true;
  }

  @Override
  public Reader open(
      List<String> collections, Map<String, EnvelopeQueue.Offset> offsets, boolean growing)
      throws IOException {
    FilesReader open = new FilesReader(offsets, growing);
    open.refresh();
    return open;
  }

  @Override
  public boolean search(Set<String> collections, Predicate<Envelope> test) throws IOException {
    return anyMatch(event -> collections.contains(event.collection()) && test.test(event));
  }

  @Override
  public List<Extent> scanChanges(Set<String> collections, Visitor visitor) throws IOException {
    return scan(CHANGES, event -> !event.isEnd(), visitor);
  }

  @Override
  public List<Extent> scanEnds(Visitor visitor) throws IOException {
    return scan(ENDS, Envelope::isEnd, visitor);
  }

  private List<Extent> scan(String kind, Predicate<Envelope> wanted, Visitor visitor)
      throws IOException {
    List<Extent> extents = new ArrayList<>();
    for (Path file : files()) {
      String name = kind + file.getFileName();
      try (FileQueue queue = new FileQueue(file, name, wanted, EnvelopeQueue.Offset.START, true)) {
        for (Envelope event = queue.peek(); event != null; event = queue.peek()) {
          queue.pop();
          visitor.visit(name, queue.offset(), event);
        }
        extents.add(new Extent(name, EnvelopeQueue.Offset.START, queue.offset(), false));
      }
    }
    return extents;
  }

  @Override
  public List<JsonNode> notifications() throws IOException {
    List<JsonNode> found = new ArrayList<>();
    for (Path file : files()) {
      try (LineReader lines = new LineReader(file, 0)) {
        for (long number = 1; !lines.isAtEnd(); number++) {
          byte[] line = lines.next();
          if (!lines.isAtEnd() || Envelope.isJson(line)) {
            Envelope.notificationOfLine(file + ":" + number, line).ifPresent(found::add);
          }
        }
      }
    }
    return found;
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
      try (FileQueue queue =
          new FileQueue(file, "", event -> true, EnvelopeQueue.Offset.START, true)) {
        for (Envelope event = queue.peek(); event != null; event = queue.peek()) {
          if (test.test(event)) {
            return true;
          }
          queue.pop();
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

  private final class FilesReader implements Reader {
    private final Map<String, EnvelopeQueue.Offset> offsets;
    private final boolean growing;
    private final Map<String, FileQueue> changes = new TreeMap<>();
    private final Map<String, FileQueue> ends = new TreeMap<>();

    FilesReader(Map<String, EnvelopeQueue.Offset> offsets, boolean growing) {
      this.offsets = offsets;
      this.growing = growing;
    }

    @Override
    public List<EnvelopeQueue> changes() {
      return List.copyOf(changes.values());
    }

    @Override
    public List<EnvelopeQueue> ends() {
      return List.copyOf(ends.values());
    }

    @Override
    public void refresh() throws IOException {
      for (Path file : files()) {
        String name = file.getFileName().toString();
        changes
            .computeIfAbsent(name, key -> queue(file, CHANGES + key, event -> !event.isEnd()))
            .refresh();
        ends.computeIfAbsent(name, key -> queue(file, ENDS + key, Envelope::isEnd)).refresh();
      }
    }

    private FileQueue queue(Path file, String name, Predicate<Envelope> wanted) {
      return new FileQueue(
          file, name, wanted, offsets.getOrDefault(name, EnvelopeQueue.Offset.START), growing);
    }

    @Override
    public boolean isCaughtUp() {
      return true;
    }

    @Override
    public void close() throws IOException {
      IOUtils.close(
          Stream.concat(changes.values().stream(), ends.values().stream())
              .toArray(FileQueue[]::new));
    }
  }
}
