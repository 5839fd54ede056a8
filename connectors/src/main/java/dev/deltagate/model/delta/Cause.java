package dev.deltagate.model.delta;

import java.util.Locale;

/** Why a batch was made. */
public enum Cause {
  /** The whole result. */
  SNAPSHOT,
  /** One committed transaction. */
  TRANSACTION,
  /** The net difference over a span that cannot be given transaction by transaction. */
  RESYNC,
  /** The whole result again, on request. It replaces whatever the consumer holds. */
  RESEND,
  /** What the clock alone has changed. */
  TIME;

  private final String spelled = name().toLowerCase(Locale.ROOT);

  /** Whether the batch is one tick's change, rather than a whole result or a span's difference. */
  public boolean isOneTick() {
    return this == TRANSACTION || this == TIME;
  }

  @Override
  public String toString() {
    return spelled;
  }
}
