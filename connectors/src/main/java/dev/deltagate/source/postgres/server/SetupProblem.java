package dev.deltagate.source.postgres.server;

import dev.deltagate.problem.Problem;
import java.util.ArrayList;
import java.util.List;

/**
 * Something that keeps a source from running, and the SQL that removes it, if any does.
 *
 * @param problem its hint has {@link #RUN} where the statements belong
 */
public record SetupProblem(Problem problem, List<String> statements) {
  static final String RUN = "{run}";

  /** One that no SQL can fix without a person's decision. */
  static SetupProblem manual(Problem problem) {
    return new SetupProblem(problem, List.of());
  }

  static SetupProblem fixedBy(String message, String... statements) {
    return new SetupProblem(Problem.of(message, RUN), List.of(statements));
  }

  /**
   * Words the problems for a user. If several have SQL, a last problem holds all of it as one
   * script, in the order given. The script is one transaction, so a table is never left published
   * without its replica identity, which would make the application's updates fail.
   */
  public static List<Problem> explain(List<SetupProblem> setupProblems) {
    List<SetupProblem> distinct = setupProblems.stream().distinct().toList();
    long fixable =
        distinct.stream().filter(setupProblem -> !setupProblem.statements.isEmpty()).count();
    List<Problem> problems = new ArrayList<>();
    for (SetupProblem setupProblem : distinct) {
      Problem problem = setupProblem.problem;
      String run =
          fixable > 1
              ? "run the script below"
              : "run: " + String.join("\n", setupProblem.statements);
      problems.add(
          new Problem(problem.message(), problem.detail(), problem.hint().replace(RUN, run)));
    }
    if (fixable > 1) {
      problems.add(
          Problem.of(
              "one script fixes " + fixable + " of these problems",
              "in the source's database, have an administrator run:\n" + script(distinct)));
    }
    return problems;
  }

  private static String script(List<SetupProblem> setupProblems) {
    List<String> lines = new ArrayList<>();
    // The application's queries would queue behind a statement that waits for a lock.
    List<String> transaction = new ArrayList<>(List.of("BEGIN;", "SET LOCAL lock_timeout = '5s';"));
    setupProblems.stream()
        .flatMap(setupProblem -> setupProblem.statements.stream())
        .distinct()
        .forEach(sql -> (sql.startsWith("ALTER SYSTEM") ? lines : transaction).add(sql));
    transaction.add("COMMIT;");
    lines.addAll(transaction);
    return String.join("\n", lines);
  }
}
