package dev.deltagate.source.debezium.input;

import dev.deltagate.problem.DeltagateException;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Either the changes or the END records of one JSON Lines file. The file is closed whenever its end
 * is reached, so a folder of many files holds few open.
 */
final class FileQueue implements EnvelopeQueue, Closeable {
  private final Path file;
  private final Predicate<Envelope> wanted;
  private final String name;
  private final boolean growing;
  private final List<Long> begun = new ArrayList<>();
  private Offset offset;
  private Offset afterHead;
  private @Nullable Envelope head;
  private @Nullable LineReader input;
  private boolean atEnd;

  FileQueue(Path file, String name, Predicate<Envelope> wanted, Offset offset, boolean growing) {
    this.file = file;
    this.name = name;
    this.wanted = wanted;
    this.offset = offset;
    this.afterHead = offset;
    this.growing = growing;
  }

  @Override
  public String name() {
    return name;
  }

  @Override
  public @Nullable Envelope peek() throws IOException {
    while (head == null && !atEnd) {
      readLine();
    }
    return head;
  }

  private void readLine() throws IOException {
    if (input == null) {
      input = new LineReader(file, afterHead.value());
    }
    byte[] line = input.next();
    boolean ended = !input.isAtEnd();
    if (ended || (line.length > 0 && (!growing || Envelope.isJson(line)))) {
      head =
          Envelope.ofLine(file + ":" + (afterHead.line() + 1), line, begun::add)
              .filter(wanted)
              .orElse(null);
      // A line without its break is not counted yet. When the break arrives, it is read as an empty
      // line, and counted then.
      afterHead =
          new Offset(
              afterHead.value() + line.length + (ended ? 1 : 0),
              afterHead.line() + (ended ? 1 : 0));
    }
    if (!ended) {
      atEnd = true;
      close();
    }
  }

  /** Notices what has been appended. */
  void refresh() throws IOException {
    long size = Files.size(file);
    if (size < afterHead.value()) {
      throw DeltagateException.refused(
          file + " has " + size + " bytes, and was read up to byte " + afterHead.value(),
          "files may only grow; put the file back, or run with --resync to read all files again");
    }
    atEnd &= size == afterHead.value();
  }

  @Override
  public void pop() {
    head = null;
    offset = afterHead;
    begun.clear();
  }

  @Override
  public List<Long> begun() {
    return begun;
  }

  @Override
  public Offset offset() {
    return offset;
  }

  @Override
  public Offset afterHead() {
    return afterHead;
  }

  @Override
  public boolean mayHold(String collection) {
    return true;
  }

  @Override
  public void close() throws IOException {
    if (input != null) {
      input.close();
      input = null;
    }
  }
}
