package example;

import dev.deltagate.api.Pipeline;
import java.util.Map;

/** Says what has happened to large open orders since it last ran. Arguments: URL, state folder. */
public final class OrderAlerts {
  private OrderAlerts() {}

  public static void main(String[] arguments) {
    Pipeline shop =
        Pipeline.named("order_alerts")
            .source("shop", Map.of("url", arguments[0]))
            .state(arguments[1]);
    shop.query(
            "large_orders",
            """
            SELECT o.id, o.total, c.name
            FROM orders o JOIN customers c ON c.id = o.customer_id
            WHERE o.status = 'open' AND o.total >= 10
            """)
        .onEnter(
            event ->
                System.out.println(
                    event.value().getString("name")
                        + " owes "
                        + event.value().getBigDecimal("total")))
        .onExit(event -> System.out.println("order " + event.key().getLong("id") + " is settled"))
        .onError(error -> System.err.println(error.message() + ": " + error.row()));
    shop.until("now").start().await();
  }
}
