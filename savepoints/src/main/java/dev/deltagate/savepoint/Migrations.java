package dev.deltagate.savepoint;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.deltagate.problem.DeltagateException;
import java.util.List;
import java.util.function.BiConsumer;

/**
 * Brings the JSON documents of an earlier format up to the present one, a format at a time. Each
 * keeps its {@code format} field, which goes on saying which format wrote it.
 *
 * <p>Binary state is migrated where it is read: a source's offset by its first byte, and a query's
 * header by its length.
 */
final class Migrations {
  /** The step from each format to the next, starting at format 1. */
  private static final List<BiConsumer<ObjectNode, Class<?>>> STEPS = List.of(Migrations::from1);

  private Migrations() {}

  static void upgrade(ObjectNode document, Class<?> type) {
    int format = document.path("format").asInt();
    if (format < 1 || format > Manifest.FORMAT) {
      throw DeltagateException.refused(
          "the state has format "
              + format
              + ", and this Deltagate reads up to format "
              + Manifest.FORMAT,
          "run the release that wrote it, or a later one");
    }
    STEPS.subList(format - 1, STEPS.size()).forEach(step -> step.accept(document, type));
  }

  /** Format 1 kept no query's text, knew no resend, and stamped output with the plan's version. */
  private static void from1(ObjectNode document, Class<?> type) {
    if (type == Manifest.class) {
      document.put("resend", 0).put("clock", 0).putObject("texts");
    } else {
      document
          .put("errorRow", "")
          .put("omitted", 0)
          .put("firstOmitted", "")
          .put("columns", "")
          .put("lastResync", "")
          .putArray("sinks");
      document.set("published", document.get("version"));
    }
  }
}
