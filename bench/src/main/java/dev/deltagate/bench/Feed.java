package dev.deltagate.bench;

import java.io.IOException;
import java.sql.SQLException;

/** How an arena's writes get to a contender. It can hold them back, to build a backlog. */
interface Feed extends AutoCloseable {
  Assignment.Input input();

  /** Keeps the writes that follow from the contender. */
  void hold() throws SQLException, IOException, InterruptedException;

  /** Does whatever the writes so far need before they are released, so that it is not timed. */
  void stage() throws SQLException, IOException;

  /** Lets the contender have the staged writes. */
  void release() throws IOException, InterruptedException;

  @Override
  void close();
}
