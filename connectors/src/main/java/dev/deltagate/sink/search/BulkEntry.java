package dev.deltagate.sink.search;

import dev.deltagate.sink.Bisection;
import dev.deltagate.sink.rows.RowWrite;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** A write, and its bytes in a request's body. */
@SuppressWarnings("ArrayRecordComponent") // Neither compared nor changed.
record BulkEntry(RowWrite write, byte[] bytes) {
  /**
   * Sends the entries in requests of at most {@code maxBytes}, except that a larger entry goes
   * alone. Returns the writes of those requests that were rejected as a whole, down to one entry.
   */
  static List<Bisection.Rejected<RowWrite>> send(
      List<BulkEntry> entries, int maxBytes, Bisection.Attempt<BulkEntry, IOException> attempt)
      throws IOException {
    List<Bisection.Rejected<RowWrite>> rejected = new ArrayList<>();
    int start = 0;
    while (start < entries.size()) {
      int end = start + 1;
      long sizeBytes = entries.get(start).bytes.length;
      while (end < entries.size() && sizeBytes + entries.get(end).bytes.length <= maxBytes) {
        sizeBytes += entries.get(end++).bytes.length;
      }
      for (Bisection.Rejected<BulkEntry> each :
          Bisection.send(entries.subList(start, end), attempt)) {
        rejected.add(new Bisection.Rejected<>(each.item().write, each.reason()));
      }
      start = end;
    }
    return rejected;
  }

  static byte[] join(List<BulkEntry> entries) {
    ByteBuffer body =
        ByteBuffer.allocate(entries.stream().mapToInt(entry -> entry.bytes.length).sum());
    entries.forEach(entry -> body.put(entry.bytes));
    return body.array();
  }
}
