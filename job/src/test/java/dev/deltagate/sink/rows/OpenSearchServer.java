package dev.deltagate.sink.rows;

import dev.deltagate.sandbox.LocalServer;
import dev.deltagate.testing.JsonServer;
import dev.deltagate.testing.Servers;
import dev.deltagate.testing.Transcript;
import java.io.IOException;
import java.util.List;
import java.util.Map;

/** OpenSearch, with a small heap and a quick start. */
final class OpenSearchServer implements TestStore {
  final LocalServer process =
      LocalServer.openSearch(
          Servers.program("opensearch"),
          "-Xms384m -Xmx384m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC");
  final JsonServer api = new JsonServer("http://127.0.0.1:" + process.port(), "none");

  OpenSearchServer() throws IOException {}

  @Override
  public Map<String, String> settings(String name) {
    return Map.of("type", "opensearch", "url", api.url(), "index", name);
  }

  @Override
  public List<String> rows(String name) {
    api.call("POST", "/" + name + "/_refresh", "");
    return Transcript.sorted(
        JsonServer.elements(api.get("/" + name + "/_search?size=10000").at("/hits/hits"))
            .map(hit -> Transcript.canonical(hit.get("_source")))
            .toList());
  }

  @Override
  public void lose(String name) {
    api.call("DELETE", "/" + api.get("/" + name).fieldNames().next(), "");
  }

  @Override
  public void restrict(String name) {
    api.call(
        "PUT",
        "/" + name,
        """
        {"settings": {"number_of_replicas": 0},
         "mappings": {"properties": {"doc": {"dynamic": "strict", "properties": {"n": {"type": "long"}}}}}}
        """);
  }

  @Override
  public String rejected() {
    return "{\"unmapped\": 1}";
  }

  @Override
  public void relax(String name) {
    api.call(
        "PUT",
        "/" + name + "/_mapping",
        "{\"properties\": {\"doc\": {\"dynamic\": true, \"type\": \"object\"}}}");
  }
}
