package dev.deltagate.model.catalog;

import dev.deltagate.model.value.SqlType;
import java.io.Serializable;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * What one query's plan took from the catalogs. A source compares it with its catalog to learn that
 * the same SQL may now mean something else. It errs towards saying so, which costs only a restart.
 *
 * @param resolutions the names that were looked up, by source
 * @param types the types that it names, as in a cast
 * @param revisions the functions and domains that it uses
 * @param words all words in the query and in the views that it reads, in lower case
 * @param wholeTables the tables of which it reads every column, as {@code *} does
 */
public record PlanBasis(
    Map<String, List<Resolution>> resolutions,
    List<NamedType> types,
    List<Revision> revisions,
    Set<String> words,
    Set<TableName> wholeTables)
    implements Serializable {
  public static final PlanBasis NONE =
      new PlanBasis(Map.of(), List.of(), List.of(), Set.of(), Set.of());

  /** What a type's name stood for. The schema is empty if the name was not qualified. */
  public record NamedType(String source, String schema, String name, SqlType type)
      implements Serializable {}

  /** What {@link FunctionCatalog#revision} gave for some names. */
  public record Revision(String source, Set<String> names, String digest) implements Serializable {}

  private static final Pattern WORD = Pattern.compile("[\\p{L}\\p{N}_]+");

  public static Set<String> wordsOf(Collection<String> texts) {
    return texts.stream()
        .flatMap(text -> WORD.matcher(text.toLowerCase(Locale.ROOT)).results())
        .map(MatchResult::group)
        .collect(Collectors.toUnmodifiableSet());
  }

  public List<Resolution> resolutionsIn(String source) {
    return resolutions.getOrDefault(source, List.of());
  }

  public List<NamedType> typesIn(String source) {
    return types.stream().filter(type -> type.source.equals(source)).toList();
  }

  /**
   * Says so if the name now stands for another table, one with other children, or a view with
   * another definition.
   */
  public static Optional<String> changedRelation(Resolution then, Resolution now) {
    if (!then.found().equals(now.found())) {
      return Optional.of(then.name() + " was created, dropped, moved or renamed");
    } else if (!then.children().equals(now.children())) {
      return Optional.of(
          "the tables that inherit from " + then.found() + "." + then.name() + " have changed");
    }
    return then.definition().equals(now.definition())
        ? Optional.empty()
        : Optional.of("view " + then.found() + "." + then.name() + " was replaced");
  }

  /** Says so if a column that the query could refer to has come, gone or changed. */
  public Optional<String> changedColumn(String source, Resolution then, Resolution now) {
    TableName table = new TableName(source, then.found(), then.name());
    boolean anyColumn = wholeTables.contains(table) || words.contains("natural");
    return Stream.concat(then.columns().keySet().stream(), now.columns().keySet().stream())
        .filter(column -> !Objects.equals(then.columns().get(column), now.columns().get(column)))
        .filter(column -> anyColumn || words.containsAll(wordsOf(List.of(column))))
        .sorted()
        .findFirst()
        .map(
            column ->
                "column %s of %s was %s"
                    .formatted(
                        column, table, then.columns().containsKey(column) ? "altered" : "added"));
  }
}
