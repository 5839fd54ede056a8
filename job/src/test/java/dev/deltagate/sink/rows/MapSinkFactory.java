package dev.deltagate.sink.rows;

import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.model.value.Row;
import dev.deltagate.settings.Settings;
import dev.deltagate.sink.Bisection;
import dev.deltagate.sink.KeyJson;
import dev.deltagate.sink.Retries;
import dev.deltagate.sink.SinkFactory;
import dev.deltagate.sink.SinkSpec;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/** A sink such as a user's jar would add. The tests' resources name it as a service. */
public final class MapSinkFactory implements SinkFactory {
  /** Each map's rows, and under the empty id its position. */
  static final Map<String, Map<String, String>> MAPS = new ConcurrentHashMap<>();

  @Override
  public String type() {
    return "test-map";
  }

  @Override
  public SinkSpec create(Settings settings) {
    return new MapSink(settings.allow("name").requiredText("name"));
  }

  private record MapSink(String name) implements RowStoreSink {
    @Override
    public String identity() {
      return "test-map " + name;
    }

    @Override
    public RowStore connect(Retries retries) {
      return new MapStore(MAPS.computeIfAbsent(name, unused -> new ConcurrentHashMap<>()));
    }
  }

  private record MapStore(Map<String, String> map) implements RowStore {
    @Override
    public String id(ResultSchema schema, Row row) {
      return KeyJson.of(schema, row);
    }

    @Override
    public Optional<String> loadPosition() {
      return Optional.ofNullable(map.get(""));
    }

    @Override
    public void savePosition(String text) {
      map.put("", text);
    }

    @Override
    public List<Bisection.Rejected<RowWrite>> write(List<RowWrite> writes, long version)
        throws IOException {
      for (RowWrite write : writes) {
        map.compute(
            write.id(),
            (id, old) ->
                write.json() == null ? null : new String(write.json(), StandardCharsets.UTF_8));
      }
      if (map.remove("fail once") != null) {
        throw new IOException("the answer was lost");
      }
      return List.of();
    }

    @Override
    public void beginRebuild() {
      map.clear();
    }

    @Override
    public void finishRebuild() {}
  }
}
