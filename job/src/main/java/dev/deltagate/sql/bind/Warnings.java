package dev.deltagate.sql.bind;

import dev.deltagate.problem.Problem;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** The ways in which a query's answers may differ from PostgreSQL's, each listed once. */
final class Warnings {
  private final Set<Problem> problems = new LinkedHashSet<>();

  void add(String message, String hint) {
    problems.add(Problem.of(message, hint));
  }

  List<Problem> all() {
    return List.copyOf(problems);
  }
}
