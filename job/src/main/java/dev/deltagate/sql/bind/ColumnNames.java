package dev.deltagate.sql.bind;

import dev.deltagate.sql.syntax.Refusal;
import dev.deltagate.sql.syntax.SelectStatement;
import dev.deltagate.sql.syntax.Term;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** The names that PostgreSQL gives to output columns without an alias. */
final class ColumnNames {
  private static final String NONE = "?column?";

  private ColumnNames() {}

  static String of(Term term) {
    String own = own(term);
    return own != null ? own : fallback(term);
  }

  /**
   * The name that a column, function or the like gives. It survives a cast around it: {@code
   * id::text} is named id, while {@code 1::text} falls back to the type's name.
   */
  private static @Nullable String own(Term term) {
    if (term instanceof Term.Name name) {
      return name.parts().get(name.parts().size() - 1);
    } else if (term instanceof Term.Call call) {
      return call.name();
    } else if (term instanceof Term.FieldOf access) {
      return access.field();
    } else if (term instanceof Term.Subquery subquery) {
      return subquery.use() == Term.Subquery.Use.VALUE
          ? first(subquery.query())
          : subquery.use().name().toLowerCase(Locale.ROOT);
    } else if (term instanceof Term.ArrayOf || term instanceof Term.RowOf) {
      return term instanceof Term.ArrayOf ? "array" : "row";
    }
    Term inner =
        term instanceof Term.Cast cast
            ? cast.operand()
            : term instanceof Term.Case choice ? choice.otherwise() : wrapped(term);
    return inner == null ? null : own(inner);
  }

  private static String fallback(Term term) {
    Term inner = wrapped(term);
    return inner != null
        ? fallback(inner)
        : term instanceof Term.Cast cast
            ? cast.type().name()
            : term instanceof Term.Case ? "case" : NONE;
  }

  private static @Nullable Term wrapped(Term term) {
    if (term instanceof Term.Subscript subscript) {
      return subscript.base();
    }
    return term instanceof Term.Slice slice
        ? slice.base()
        : term instanceof Term.Collate collate ? collate.operand() : null;
  }

  private static String first(SelectStatement query) {
    if (query instanceof SelectStatement.Select select) {
      SelectStatement.Item item = select.items().get(0);
      if (item.term() instanceof Term.Star) {
        throw new Refusal(
            item.term().at(),
            "the name of this subquery's column is not known here",
            "give the subquery an alias");
      }
      return item.alias() != null ? item.alias() : of(item.term());
    } else if (query instanceof SelectStatement.SetOperation setOperation) {
      return first(setOperation.left());
    }
    return query instanceof SelectStatement.Ordered ordered
        ? first(ordered.body())
        : query instanceof SelectStatement.With with ? first(with.body()) : "column1";
  }
}
