package dev.deltagate.sink.stdout;

import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.delta.Deltas;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Problem;
import dev.deltagate.problem.Reason;
import dev.deltagate.settings.Settings;
import dev.deltagate.sink.RecordWriter;
import dev.deltagate.sink.Retries;
import dev.deltagate.sink.Sender;
import dev.deltagate.sink.SendingSink;
import dev.deltagate.sink.SinkQuery;
import java.io.BufferedOutputStream;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Standard output. Queries take turns at whole lines. */
public record StdoutSink(boolean readable, boolean coloured) implements SendingSink {
  /** Unlike {@code System.out}, this reports a closed pipe rather than dropping the records. */
  private static final OutputStream OUT = new FileOutputStream(FileDescriptor.out);

  public static StdoutSink from(Settings settings) {
    String format =
        settings
            .allow("format")
            .choice("format", "json", "readable")
            .orElse(isTerminal() ? "readable" : "json");
    return new StdoutSink(format.equals("readable"), wantsColour());
  }

  /** Java 17 cannot tell, so the launcher says. */
  private static boolean isTerminal() {
    return Boolean.getBoolean("deltagate.terminal.out");
  }

  public static boolean wantsColour() {
    return isTerminal() && System.getenv().getOrDefault("NO_COLOR", "").isEmpty();
  }

  @Override
  public String identity() {
    return "stdout";
  }

  @Override
  public boolean sharesThread() {
    return true;
  }

  @Override
  public List<Problem> check(SinkQuery sinkQuery) {
    return List.of();
  }

  @Override
  public boolean storesPosition() {
    return false;
  }

  @Override
  public boolean callsOut() {
    return false;
  }

  @Override
  public Sender open(SinkQuery sinkQuery, String state, Retries retries) {
    return new Writer(
        new RecordWriter(sinkQuery), readable ? new ReadableForm(sinkQuery, coloured) : null);
  }

  private record Writer(RecordWriter records, @Nullable ReadableForm form) implements Sender {
    /** All but the largest parts fit, and so go out in one write that a kill does not cut. */
    private static final OutputStream LINES = new BufferedOutputStream(OUT, 4 << 20);

    @Override
    public void write(Deltas deltas) {
      try {
        synchronized (OUT) {
          for (Delta delta : deltas.items()) {
            if (form == null) {
              records.writeLines(delta, LINES);
            } else {
              for (String line : form.lines(delta)) {
                LINES.write((line + "\n").getBytes(StandardCharsets.UTF_8));
              }
            }
          }
          LINES.flush();
        }
      } catch (IOException e) {
        throw DeltagateException.failed(
            "cannot write to standard output: " + Reason.of(e),
            "the next run sends again what came after the last checkpoint");
      }
    }
  }
}
