package dev.deltagate.bench;

import dev.deltagate.client.postgres.Sql;
import java.io.IOException;
import java.sql.SQLException;
import java.util.List;
import java.util.stream.Stream;

/** Replication slots. They are held by stopping the server's processes that decode the log. */
final class SlotFeed implements Feed {
  private final Arena arena;
  private List<String> stopped = List.of();

  SlotFeed(Arena arena) {
    this.arena = arena;
  }

  @Override
  public Assignment.Input input() {
    return new Assignment.Slots(arena.urls());
  }

  @Override
  public void hold() throws SQLException, IOException, InterruptedException {
    stopped =
        Sql.texts(arena.connection, "SELECT active_pid FROM pg_replication_slots WHERE active");
    signal("-STOP");
  }

  @Override
  public void stage() {}

  @Override
  public void release() throws IOException, InterruptedException {
    if (!stopped.isEmpty()) {
      signal("-CONT");
      stopped = List.of();
    }
  }

  private void signal(String signal) throws IOException, InterruptedException {
    Arena.run(Stream.concat(Stream.of("kill", signal), stopped.stream()).toList());
  }

  @Override
  public void close() {}
}
