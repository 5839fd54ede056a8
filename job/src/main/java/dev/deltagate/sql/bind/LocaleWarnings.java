package dev.deltagate.sql.bind;

import dev.deltagate.model.value.SqlType;
import dev.deltagate.problem.Problem;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Announces two uses of a locale that the binder does not follow through expressions. */
public final class LocaleWarnings {
  /** The classes on which the JDK and a server's C library disagree beyond ASCII. */
  private static final Pattern CLASSES = Pattern.compile("\\[:(upper|lower|print|graph|punct):]");

  private LocaleWarnings() {}

  /** {@code read} has the types of the columns that the query reads. */
  public static List<Problem> of(String sql, List<SqlType> read, SourceCatalogs sources) {
    Stream<Problem> fields =
        Stream.concat(read.stream(), sources.namedTypes().stream())
            .flatMap(LocaleWarnings::composites)
            .distinct()
            .flatMap(type -> sources.collatedFields(type).map(field -> type.name() + "." + field))
            .map(
                field ->
                    Problem.of(
                        "field "
                            + field
                            + " is compared and case-mapped under the database's collation, not its own",
                        "write the COLLATE clause in the query"));
    Stream<Problem> classes =
        sources.texts(sql).stream()
            .flatMap(text -> CLASSES.matcher(text).results())
            .map(MatchResult::group)
            .distinct()
            .filter(name -> !sources.defaultCollation().characters().isEmpty())
            .map(
                name ->
                    Problem.of(
                        "the class " + name + " follows Java's Unicode tables, not the server's",
                        "they differ for unassigned code points and title-case letters; list the characters instead"));
    return Stream.concat(fields, classes).toList();
  }

  private static Stream<SqlType> composites(SqlType type) {
    return switch (type.kind()) {
      case ARRAY -> composites(type.elementType());
      case COMPOSITE ->
          Stream.concat(
              Stream.of(type), type.fields().stream().flatMap(LocaleWarnings::composites));
      default -> Stream.empty();
    };
  }
}
