package dev.deltagate.model.value;

import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.ManagementFactory;

/**
 * How large one value may be. A value and the one that it replaces are copied several times on
 * their way to a sink, so the limits are shares of the heap.
 */
public final class ValueLimits {
  /** As {@code -Xmx} gave it. {@link Runtime#maxMemory} changes while the JVM runs. */
  public static final long HEAP_BYTES =
      Long.parseLong(
          ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class)
              .getVMOption("MaxHeapSize")
              .getValue());

  /** Two such values must fit in one array. */
  private static final long MOST_BYTES = 512 << 20;

  /** For a value that may have to be decoded. */
  public static final long VALUE_BYTES = Math.min(HEAP_BYTES / 32, MOST_BYTES);

  /** For a text that is built in pieces, and can reach a sink without being decoded. */
  public static final long CONCATENATED_BYTES = Math.min(HEAP_BYTES / 9, MOST_BYTES);

  private ValueLimits() {}
}
