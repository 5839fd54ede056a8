package dev.deltagate.endtoend.serve;

import dev.deltagate.testing.TestDatabase;
import java.util.Random;

/** A table with tenants, and seeded writes to it. */
final class Tickets {
  static final String ALL =
      "SELECT t.id, t.tenant, t.status, t.cost, n.name FROM tickets t JOIN tenants n ON n.id = t.tenant";

  private Tickets() {}

  static TestDatabase create() {
    TestDatabase database = TestDatabase.create();
    database.execute(
        """
        CREATE TABLE tenants (id int PRIMARY KEY, name text);
        CREATE TABLE tickets (id int PRIMARY KEY, tenant int, status text, cost numeric);
        CREATE TABLE unread (id int);
        INSERT INTO tenants VALUES (1, 'one'), (2, 'two'), (3, 'three');
        INSERT INTO tickets SELECT i, 1 + i % 3, CASE i % 2 WHEN 0 THEN 'open' ELSE 'done' END, i FROM generate_series(1, 30) i""");
    return database;
  }

  static String write(Random random) {
    int id = random.nextInt(50);
    int tenant = 1 + random.nextInt(3);
    return switch (random.nextInt(6)) {
      case 0 ->
          "INSERT INTO tickets VALUES (%d, %d, 'open', 1.50) ON CONFLICT DO NOTHING"
              .formatted(id, tenant);
      case 1 -> "DELETE FROM tickets WHERE id = " + id;
      case 2 -> "UPDATE tickets SET tenant = %d WHERE id %% 10 = %d".formatted(tenant, id % 10);
      case 3 ->
          "UPDATE tickets SET status = CASE status WHEN 'open' THEN 'done' ELSE 'open' END WHERE id %% 7 = %d"
              .formatted(id % 7);
      case 4 ->
          "UPDATE tenants SET name = 'n%d' WHERE id = %d".formatted(random.nextInt(1000), tenant);
      default -> "UPDATE tickets SET cost = cost + 1 WHERE id = " + id;
    };
  }

  static String where(String sql, String condition) {
    return "SELECT * FROM (" + sql + ") q WHERE " + condition;
  }
}
