package dev.deltagate.bench;

import java.util.List;

/** One sum under transfers, which leave it as it was. */
final class Bank {
  private static final String TRANSFERS =
      """
      DO $$ BEGIN FOR n IN 1..%1$d LOOP
        UPDATE accounts SET balance = balance - (1 + n %% 90) WHERE id = 1 + n::bigint * 7919 %% %1$d;
        UPDATE accounts SET balance = balance + (1 + n %% 90) WHERE id = 1 + n::bigint * 6007 %% %1$d;
        COMMIT;
      END LOOP; END $$
      """;

  private Bank() {}

  /** At size 1, 100,000 accounts and as many transfers. */
  static Workload workload(double size) {
    int accounts = (int) Math.max(10, 100_000 * size);
    return Workload.of(
        "bank",
        List.of(new Table("accounts", "id int, balance bigint")),
        "INSERT INTO accounts SELECT n, 1000 FROM generate_series(1, " + accounts + ") n",
        TRANSFERS.formatted(accounts),
        "INSERT INTO accounts VALUES (-%1$d, 1000000)",
        List.of("SELECT sum(balance) AS total FROM accounts"),
        2L * accounts);
  }

  /** Only the marker's total is a real new one. */
  static void measure(Trial trial) throws Exception {
    long before = trial.rowsAdded();
    trial.backlog();
    trial.note("totals other than the final one", trial.rowsAdded() - before - 1.0);
  }
}
