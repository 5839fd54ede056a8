package dev.deltagate.sql.bind;

import dev.deltagate.problem.Spelling;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.syntax.Refusal;
import dev.deltagate.sql.syntax.Term;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/** The names that an expression can see: those of its own query, then of each enclosing one. */
final class Scope {
  /** A common table expression, whose rows are bound at each use. */
  record Cte(String name, IntFunction<BoundQuery> rows) {}

  private final @Nullable Scope parent;
  private final @Nullable String source;
  private final Namespace names;
  private final @Nullable Cte cte;
  private int references;

  private Scope(
      @Nullable Scope parent, @Nullable String source, Namespace names, @Nullable Cte cte) {
    this.parent = parent;
    this.source = source;
    this.names = names;
    this.cte = cte;
  }

  /** The scope of a whole query, or of the SQL of one source's view. */
  static Scope root(@Nullable String source) {
    return new Scope(null, source, Namespace.NONE, null);
  }

  Scope with(Namespace visible) {
    return new Scope(this, source, visible, null);
  }

  Scope with(Cte defined) {
    return new Scope(this, source, Namespace.NONE, defined);
  }

  @Nullable String source() {
    return source;
  }

  Namespace names() {
    return names;
  }

  /**
   * How many column references have resolved to this scope so far. Comparing it before and after
   * binding an expression tells whether that uses a column of this query level.
   */
  int localReferences() {
    return references;
  }

  int outerReferences() {
    return outwards().stream().skip(1).mapToInt(scope -> scope.references).sum();
  }

  @Nullable Cte findCte(String name) {
    return outwards().stream()
        .map(scope -> scope.cte)
        .filter(found -> found != null && found.name().equals(name))
        .findFirst()
        .orElse(null);
  }

  Scalar column(Term.Name reference) {
    int at = reference.at();
    List<String> parts = reference.parts();
    String name = parts.get(parts.size() - 1);
    Scalar tableOid = findTableOid(reference);
    if (tableOid != null) {
      return tableOid;
    } else if (parts.size() > 1) {
      List<NamedColumn> fields = range(at, parts.subList(0, parts.size() - 1)).fields();
      NamedColumn field = Namespace.find(at, fields, name);
      if (field == null) {
        throw missing(reference, fields);
      }
      return field.use(at);
    }
    for (Scope scope : outwards()) {
      NamedColumn field = Namespace.find(at, scope.names.columns(), name);
      if (field != null) {
        scope.references++;
        return field.use(at);
      }
    }
    Namespace.RangeVariable whole = findRange(at, parts);
    if (whole == null) {
      throw missing(
          reference, outwards().stream().flatMap(scope -> scope.names.columns().stream()).toList());
    }
    return whole.wholeRow(at);
  }

  /**
   * The value of the term if it is the {@code tableoid} of a table with children; else null.
   * Without a qualifier, that table must be all of the query's own FROM.
   */
  @Nullable Scalar findTableOid(Term term) {
    if (!(term instanceof Term.Name name)
        || !name.parts().get(name.parts().size() - 1).equals("tableoid")) {
      return null;
    }
    List<String> qualifier = name.parts().subList(0, name.parts().size() - 1);
    if (qualifier.isEmpty() && names.ranges().size() == 1) {
      qualifier = List.of(names.ranges().get(0).name());
    }
    Namespace.RangeVariable range = qualifier.isEmpty() ? null : findRange(name.at(), qualifier);
    return range == null || NamedColumn.names(range.fields()).contains("tableoid")
        ? null
        : range.tableOid();
  }

  /** Whether a name of two parts starts with an entry of FROM that has no such column. */
  boolean lacksField(Term.Name name) {
    Namespace.RangeVariable range = findRange(name.at(), name.parts().subList(0, 1));
    return range != null && !NamedColumn.names(range.fields()).contains(name.parts().get(1));
  }

  /** The FROM entry whose whole row the term is, as in {@code t} or {@code t.*}; else null. */
  Namespace.@Nullable RangeVariable findWholeRow(Term term) {
    if (term instanceof Term.Star star) {
      return findRange(star.at(), star.qualifier());
    }
    return term instanceof Term.Name name
            && name.parts().size() == 1
            && outwards().stream()
                .noneMatch(
                    scope -> NamedColumn.names(scope.names.columns()).contains(name.parts().get(0)))
        ? findRange(name.at(), name.parts())
        : null;
  }

  Namespace.RangeVariable range(int at, List<String> qualifier) {
    Namespace.RangeVariable range = findRange(at, qualifier);
    if (range == null) {
      List<String> known =
          outwards().stream()
              .flatMap(scope -> scope.names.ranges().stream())
              .map(Namespace.RangeVariable::name)
              .toList();
      throw new Refusal(
          at,
          "missing FROM-clause entry for table \"" + String.join(".", qualifier) + '"',
          suggestion(qualifier.get(qualifier.size() - 1), known));
    }
    return range;
  }

  private Namespace.@Nullable RangeVariable findRange(int at, List<String> qualifier) {
    for (Scope scope : outwards()) {
      List<Namespace.RangeVariable> found =
          scope.names.ranges().stream().filter(range -> range.isCalled(qualifier)).toList();
      if (found.size() > 1) {
        throw new Refusal(
            at,
            "table reference \"" + String.join(".", qualifier) + "\" is ambiguous",
            "give each table an alias");
      } else if (found.size() == 1) {
        scope.references++;
        return found.get(0);
      }
    }
    return null;
  }

  private List<Scope> outwards() {
    List<Scope> scopes = new ArrayList<>();
    for (Scope scope = this; scope != null; scope = scope.parent) {
      scopes.add(scope);
    }
    return scopes;
  }

  private static Refusal missing(Term.Name reference, List<NamedColumn> fields) {
    String name = reference.parts().get(reference.parts().size() - 1);
    if (name.matches("ctid|xmin|xmax|cmin|cmax|tableoid")) {
      return new Refusal(
          reference.at(),
          "the system column " + name + " is not in the log",
          "use the primary key");
    }
    return new Refusal(
        reference.at(),
        "column \"" + String.join(".", reference.parts()) + "\" does not exist",
        suggestion(name, fields.stream().map(NamedColumn::name).toList()));
  }

  static String suggestion(String typed, List<String> known) {
    return Spelling.nearest(typed, known).map(name -> "did you mean \"" + name + "\"?").orElse("");
  }
}
