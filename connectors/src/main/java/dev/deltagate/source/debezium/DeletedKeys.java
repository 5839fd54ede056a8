package dev.deltagate.source.debezium;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.source.debezium.input.DebeziumHints;
import dev.deltagate.source.debezium.input.DebeziumInput;
import dev.deltagate.source.debezium.input.Envelope;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Pattern;

/**
 * Refuses a delete whose key Debezium made up.
 *
 * <p>The log has only the replica identity of a deleted row. If that is not the key, Debezium fills
 * in the key with NULL, the column's default, or its type's zero. A real key may be 0 too, so the
 * earlier events are searched for the row.
 */
final class DeletedKeys {
  private static final Pattern ZERO =
      Pattern.compile("|0(\\.0*)?|false|AA==|[0-]{36}|1970-01-01(T00:00:00(\\.0*)?)?Z?");

  private final DebeziumInput input;
  private final List<String> key;
  private final boolean declared;

  /** Whether a delete has shown that the replica identity includes the key. */
  private boolean proven;

  DeletedKeys(DebeziumInput input, List<String> key, boolean declared) {
    this.input = input;
    this.key = key;
    this.declared = declared;
  }

  void requireReal(Envelope delete) throws IOException {
    JsonNode old = TableDecoder.image(delete);
    if (key.isEmpty() || !old.isObject()) {
      return;
    }
    List<String> messageKey = declared ? List.of() : DebeziumCatalog.keyColumns(delete);
    if (!messageKey.isEmpty() && !Set.copyOf(messageKey).equals(Set.copyOf(key))) {
      throw refusal(delete, messageKey);
    }
    Map<String, JsonNode> fields = TableDecoder.fields(delete);
    Predicate<String> madeUp =
        name -> isFiller(old.path(name), fields.getOrDefault(name, MissingNode.getInstance()));
    if (key.stream().noneMatch(madeUp)) {
      return;
    }
    List<String> given =
        old.properties().stream().map(Map.Entry::getKey).filter(madeUp.negate()).toList();
    if (key.stream().anyMatch(name -> old.path(name).isNull())
        || (!key.containsAll(given) && !isReal(delete, given, key.stream().allMatch(madeUp)))) {
      throw refusal(delete, given);
    }
  }

  /** A key that was declared is doubted only if the events show the row under another. */
  private boolean isReal(Envelope delete, List<String> given, boolean allMadeUp)
      throws IOException {
    if (declared && (!allMadeUp || !hasRow(delete, given, List.of()))) {
      return true;
    }
    proven = proven || hasRow(delete, given, key);
    return proven;
  }

  private boolean hasRow(Envelope delete, List<String> given, List<String> more)
      throws IOException {
    JsonNode old = TableDecoder.image(delete);
    return input.search(
        Set.of(delete.collection()),
        other ->
            other.operation() != 'd'
                && hasValues(TableDecoder.image(other), old, given)
                && hasValues(TableDecoder.image(other), old, more));
  }

  private static boolean isFiller(JsonNode value, JsonNode field) {
    return value.isNull()
        || value.equals(field.path("default"))
        || (value.isValueNode() && ZERO.matcher(value.asText()).matches());
  }

  private static boolean hasValues(JsonNode values, JsonNode wanted, List<String> names) {
    return names.stream().allMatch(name -> values.path(name).equals(wanted.path(name)));
  }

  private DeltagateException refusal(Envelope delete, List<String> given) {
    return DeltagateException.refused(
        "the delete at %s gives %s, and not the key %s".formatted(delete.where(), given, key),
        DebeziumHints.declareKey(
                delete.collection(), "probably " + given + ", or " + key + " if it is FULL")
            + ", and run with --resync. If the identity was another in earlier events, first "
            + DebeziumHints.snapshotOf(List.of(delete.collection()))
            + ", the run takes it");
  }
}
