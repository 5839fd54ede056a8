package dev.deltagate.delivery;

import dev.deltagate.engine.dataflow.CompiledQuery;
import dev.deltagate.engine.state.Cell;
import dev.deltagate.engine.state.Store;
import dev.deltagate.engine.state.StoredQueue;
import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.codec.Codec;
import dev.deltagate.model.value.Digest;
import dev.deltagate.problem.DeltagateException;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Where one query's spools lie in the store. They share its bucket, so they move with its result.
 */
record SpoolStore(Store store, String query) {
  private static final Logger LOG = LoggerFactory.getLogger(SpoolStore.class);

  StoredQueue queue(String sink) {
    return new StoredQueue(store, space(sink), CompiledQuery.bucket(query));
  }

  /**
   * A job that was built without reading the state names sinks by their order. If one was removed
   * or moved, another would get its spool, which this refuses.
   */
  SpoolHeader header(SpooledSink sink) {
    List<SpoolHeader> headers = headers();
    SpoolHeader named =
        headers.stream()
            .filter(header -> header.sink().equals(sink.name()))
            .findAny()
            .orElse(SpoolHeader.empty(sink));
    if (headers.stream()
        .anyMatch(
            other ->
                other.destination() == sink.destination()
                    && named.destination() != sink.destination()
                    && other.sizeBytes() + named.sizeBytes() > 0)) {
      throw DeltagateException.invalid(
          sink.subject()
              + " has another place among the sinks of its type, and a spool is not empty",
          "keep the sinks in their order until they have caught up");
    }
    return named;
  }

  /** Frees the spools of the sinks that the query no longer has. */
  void keepOnly(Collection<String> sinks) {
    List<SpoolHeader> headers = headers();
    for (SpoolHeader header : headers) {
      if (!sinks.contains(header.sink())) {
        store.clear(space(header.sink()), CompiledQuery.bucket(query));
        if (header.sizeBytes() > 0) {
          LOG.warn(
              "query {}: sink {} was removed, and so were the {} bytes in its spool",
              query,
              header.sink(),
              header.sizeBytes());
        }
      }
    }
    save(headers.stream().filter(header -> sinks.contains(header.sink())).toList());
  }

  void save(List<SpoolHeader> headers) {
    ByteWriter out = new ByteWriter();
    Codec.writeList(headers, out, SpoolHeader::write);
    byte[] bytes = headers.isEmpty() ? null : out.toArray();
    Cell cell = cell();
    if (!Arrays.equals(cell.value(), bytes)) {
      store.set(cell, bytes);
    }
  }

  private List<SpoolHeader> headers() {
    byte[] bytes = cell().value();
    return bytes == null ? List.of() : Codec.readList(new ByteReader(bytes), SpoolHeader::read);
  }

  private Cell cell() {
    return store.cell(Digest.of("spools\0" + query), CompiledQuery.bucket(query), new byte[0]);
  }

  private long space(String sink) {
    return Digest.of("spool\0" + query + "\0" + sink);
  }
}
