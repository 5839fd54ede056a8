package dev.deltagate.engine.dataflow;

/** The inputs of a node or a result. A row's address holds one in two bits. */
public final class Port {
  /** The rows of a node's input, or of a query's result. */
  public static final int ROW = 0;

  /** Of a total aggregate: one empty row, which keeps its only group alive on empty input. */
  public static final int SEED = 1;

  /** Of an expression of the clock: the present time, for every worker. */
  public static final int CLOCK = 2;

  /** Of a join's side: rows with a NULL key, which match nothing. */
  public static final int UNMATCHABLE = 1;

  /** Of a result: rows that say what could not be computed. */
  public static final int ERROR = 1;

  /** Of a result in {@code mode: events}: each write, as an encoded event. */
  public static final int WRITE = 2;

  /** Of a result: the encoded tick that has just ended. */
  public static final int TICK = 3;

  private Port() {}
}
