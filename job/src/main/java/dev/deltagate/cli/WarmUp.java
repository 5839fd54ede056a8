package dev.deltagate.cli;

import dev.deltagate.api.QueryTester;
import java.io.File;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import org.slf4j.LoggerFactory;

/**
 * Loads the classes that a run needs, without a database or any of the user's files. The launcher
 * has the JVM archive them, which takes seconds off every later start.
 */
public final class WarmUp {
  private static final Pattern LOADED_WHOLE =
      Pattern.compile(
          ".*/(deltagate-|postgresql-|snakeyaml-engine-|flink-cdc-base-|flink-connector-(postgres|base))[^/]*\\.jar");
  private static final Pattern CLASS =
      Pattern.compile("(?!META-INF|org/apache/flink/shaded/)(.*)\\.class");

  private WarmUp() {}

  public static void main(String[] arguments) throws IOException {
    LogFile.silence();
    PrintWriter nowhere = new PrintWriter(new StringWriter());
    Main.execute(nowhere, nowhere, "run", "--until", "now", "--help");
    try (QueryTester tester =
        QueryTester.of(
            "SELECT a.k, sum(b.v), max(a.v) FROM t a JOIN t b ON a.id = b.k WHERE a.v > 0 GROUP BY a.k")) {
      tester
          .table("t", "id int primary key", "k int", "v numeric")
          .commit(writes -> writes.insert("t", "1", "1", "1.5"));
    }
    for (String jar :
        Pattern.compile(File.pathSeparator)
            .splitAsStream(System.getProperty("java.class.path"))
            .filter(LOADED_WHOLE.asMatchPredicate())
            .toList()) {
      try (ZipFile entries = new ZipFile(jar)) {
        entries.stream()
            .map(ZipEntry::getName)
            .map(CLASS::matcher)
            .filter(Matcher::matches)
            .forEach(name -> load(name.group(1).replace('/', '.')));
      }
    }
    System.exit(0);
  }

  private static void load(String name) {
    try {
      Class.forName(name, false, WarmUp.class.getClassLoader());
    } catch (ClassNotFoundException | LinkageError e) {
      LoggerFactory.getLogger(WarmUp.class).debug("{} needs a library that is not here", name, e);
    }
  }
}
