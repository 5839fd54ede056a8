package dev.deltagate.source.debezium;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.List;

/**
 * What Debezium's notifications say of its snapshots. Nothing else shows that an incremental one
 * has ended, or that a table had no rows.
 */
record Notifications(List<JsonNode> payloads) {
  /**
   * A table that Debezium has read to its end. The times are by Debezium's clock.
   *
   * @param startMicros at or before the start of the reading
   * @param rows how many it read, or -1 if that is not known. An incremental snapshot leaves out
   *     those that changed meanwhile.
   */
  record TableScan(boolean incremental, long startMicros, long endMicros, long rows) {
    /** An incremental snapshot that the pipeline file says has ended. */
    static TableScan vouchedSince(long micros) {
      return new TableScan(true, micros, Long.MAX_VALUE, -1);
    }

    boolean isVouched() {
      return endMicros == Long.MAX_VALUE;
    }

    boolean covers(long micros) {
      return startMicros <= micros && micros <= endMicros;
    }
  }

  /** The scans of a table whose start and end are both still there. */
  List<TableScan> scans(String collection) {
    List<TableScan> scans = new ArrayList<>();
    for (JsonNode notice : payloads) {
      JsonNode data = notice.path("additional_data");
      if (data.path("scanned_collection").asText().equals(collection)
          && is(notice, "TABLE_SCAN_COMPLETED")
          && data.path("status").asText().matches("SUCCEEDED|EMPTY")) {
        long start = startOf(notice);
        if (start > 0) {
          scans.add(
              new TableScan(
                  isIncremental(notice),
                  start,
                  micros(notice) + 999,
                  data.path("total_rows_scanned").asLong(-1)));
        }
      }
    }
    return scans;
  }

  /**
   * A blocking snapshot reads all its tables as of its start. An incremental one turns to a table
   * when it is done with the one before. Returns 0 if no notification tells.
   */
  private long startOf(JsonNode end) {
    long start = 0;
    for (JsonNode notice : payloads) {
      boolean boundary =
          is(notice, "STARTED")
              ? micros(notice) <= micros(end)
              : isIncremental(end)
                  && is(notice, "TABLE_SCAN_COMPLETED")
                  && micros(notice) < micros(end);
      if (boundary && isIncremental(notice) == isIncremental(end)) {
        start = Math.max(start, micros(notice));
      }
    }
    return start;
  }

  private static boolean is(JsonNode notice, String type) {
    return notice.path("type").asText().equals(type);
  }

  private static boolean isIncremental(JsonNode notice) {
    return notice.path("aggregate_type").asText().startsWith("Incremental");
  }

  private static long micros(JsonNode notice) {
    return 1000 * notice.path("timestamp").asLong();
  }
}
