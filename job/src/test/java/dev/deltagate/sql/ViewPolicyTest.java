package dev.deltagate.sql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.sql.SQLException;
import org.junit.jupiter.api.Test;

/** A view is refused just when a row policy hides rows from the role that it reads as. */
class ViewPolicyTest {
  private static final String SQL = "SELECT id FROM outer_view";

  @Test
  void followsOwnersAndPolicies() throws SQLException {
    try (SqlOracle oracle =
        new SqlOracle(
            """
            CREATE ROLE view_owner; CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1), (2);
            GRANT SELECT ON t TO view_owner; CREATE POLICY one ON t USING (id = 1);
            CREATE VIEW inner_view AS SELECT id FROM t; ALTER VIEW inner_view OWNER TO view_owner;
            CREATE VIEW outer_view AS SELECT id FROM inner_view
            """)) {
      assertKept(oracle, "");
      assertRefused(oracle, "ALTER TABLE t ENABLE ROW LEVEL SECURITY");
      assertKept(oracle, "ALTER TABLE t OWNER TO view_owner");
      assertRefused(oracle, "ALTER TABLE t FORCE ROW LEVEL SECURITY");
      assertKept(oracle, "CREATE POLICY everything ON t FOR SELECT TO view_owner USING (true)");
      assertRefused(oracle, "CREATE POLICY two ON t AS RESTRICTIVE USING (id = 2)");
      assertKept(oracle, "ALTER ROLE view_owner BYPASSRLS");
      assertRefused(oracle, "ALTER ROLE view_owner NOBYPASSRLS");
      if (oracle.database().majorVersion() >= 15) {
        assertKept(oracle, "ALTER VIEW inner_view SET (security_invoker = on)");
      }
    }
  }

  private static void assertKept(SqlOracle oracle, String change) {
    oracle.execute(change);
    assertThat(oracle.assertAgrees(oracle.keep(SQL, 0)).rows()).hasSize(2);
  }

  private static void assertRefused(SqlOracle oracle, String change) {
    oracle.execute(change);
    assertThat(oracle.column(SQL)).hasSize(1);
    assertThatThrownBy(() -> oracle.compile(SQL))
        .hasMessageContaining("row security hides rows of t from role view_owner");
  }
}
