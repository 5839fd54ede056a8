package dev.deltagate.cli;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Locale;
import java.util.function.Consumer;
import java.util.logging.ErrorManager;
import java.util.logging.FileHandler;
import java.util.logging.Handler;
import java.util.logging.Level;
import java.util.logging.LogManager;
import java.util.logging.LogRecord;
import java.util.logging.Logger;
import java.util.logging.SimpleFormatter;

/** Keeps Flink's and the drivers' logging off the terminal, and in a file of bounded size. */
final class LogFile {
  private static final int FILE_BYTES = 20 << 20;
  private static final int FILES = 3;
  private static final Logger ROOT = Logger.getLogger("");
  private static final Logger OWN = Logger.getLogger("dev.deltagate");
  private static boolean owned;
  private static boolean opened;

  private LogFile() {}

  /** Takes over the process's logging. */
  static void silence() {
    System.setProperty(
        "java.util.logging.SimpleFormatter.format", "%1$tFT%1$tT.%1$tL%1$tz %4$s %3$s %5$s%6$s%n");
    LogManager.getLogManager().reset();
    ROOT.setLevel(Level.OFF);
    owned = true;
  }

  /** Starts the file. Deltagate's own warnings, such as a sink's retries, also go to the user. */
  static void open(Path file, Consumer<String> warnings) {
    if (!owned || opened) {
      return;
    }
    opened = true;
    try {
      FileHandler handler =
          new FileHandler(file.toString().replace("%", "%%") + ".%g", FILE_BYTES, FILES, true);
      handler.setErrorManager(
          new ErrorManager() {
            @Override
            public void error(String message, Exception cause, int code) {
              // The default prints a stack trace. The job itself reports a disk that is full.
            }
          });
      handler.setFormatter(new SimpleFormatter());
      handler.setEncoding("UTF-8");
      ROOT.addHandler(handler);
    } catch (IOException e) {
      warnings.accept("cannot write the log " + file + ": " + e);
    }
    String level =
        System.getenv().getOrDefault("DELTAGATE_LOG", "warning").toLowerCase(Locale.ROOT);
    ROOT.setLevel(level.equals("info") ? Level.INFO : Level.WARNING);
    OWN.setLevel(Level.INFO);
    OWN.addHandler(
        new Handler() {
          @Override
          public void publish(LogRecord record) {
            if (record.getLevel().equals(Level.WARNING)) {
              warnings.accept(record.getMessage());
            }
          }

          @Override
          public void flush() {}

          @Override
          public void close() {}
        });
  }
}
