package dev.deltagate.source.debezium.avro;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.settings.Settings;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.apache.avro.Schema;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SchemaRegistryTest {
  private static final Map<String, String> ANSWERS =
      Map.of(
          "/schemas/ids/1",
          """
          {"schema": "{'type': 'record', 'name': 'Envelope', 'fields': [{'name': 'before', 'type': 'Row'}, {'name': 'source', 'type': 'Source'}]}",
           "references": [{"subject": "shop/row a", "version": 2}, {"subject": "source", "version": 1}]}
          """,
          "/subjects/shop%2Frow%20a/versions/2",
          """
          {"schema": "{'type': 'record', 'name': 'Row', 'fields': [{'name': 'from', 'type': 'Source'}]}",
           "references": [{"subject": "source", "version": 1}]}
          """,
          "/subjects/source/versions/1",
          """
          {"schema": "{'type': 'record', 'name': 'Source', 'fields': [{'name': 'lsn', 'type': 'long'}]}"}
          """,
          "/schemas/ids/2",
          """
          {"schemaType": "PROTOBUF", "schema": "message Row {}"}
          """);

  @TempDir Path folder;
  private HttpServer server;

  @BeforeEach
  void listen() throws IOException {
    server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    server.createContext("/", SchemaRegistryTest::answer);
    server.start();
  }

  @AfterEach
  void stopListening() {
    server.stop(0);
  }

  private static void answer(HttpExchange exchange) throws IOException {
    String body = ANSWERS.get(exchange.getRequestURI().getRawPath());
    if (!"Bearer s3cret".equals(exchange.getRequestHeaders().getFirst("Authorization"))) {
      exchange.sendResponseHeaders(403, -1);
    } else if (body == null) {
      exchange.sendResponseHeaders(404, -1);
    } else {
      exchange.sendResponseHeaders(200, 0);
      exchange.getResponseBody().write(body.replace("'", "\\\"").getBytes(UTF_8));
    }
    exchange.close();
  }

  private SchemaRegistry registry(String token) throws IOException {
    Files.writeString(folder.resolve("token"), token + "\n");
    return SchemaRegistry.from(
        Settings.parse(
            "url: http://127.0.0.1:%d/\ntoken-file: token".formatted(server.getAddress().getPort()),
            folder));
  }

  @Test
  void aSchemaIsReadWithThoseThatItRefersTo() throws IOException {
    Schema envelope = registry("s3cret").schema(1);

    assertThat(envelope.getField("before").schema().getField("from").schema())
        .isEqualTo(envelope.getField("source").schema())
        .returns(Schema.Type.LONG, source -> source.getField("lsn").schema().getType());
  }

  @ParameterizedTest
  @CsvSource({
    "s3cret, 2, of the type PROTOBUF",
    "s3cret, 3, answered 404",
    "s3cretX, 1, answered 403",
    "s3cret X, 1, no header may have"
  })
  void whatNoRetryCanMendIsAnErrorWithoutTheToken(String token, int id, String reason) {
    assertThatThrownBy(() -> registry(token).schema(id))
        .isInstanceOf(DeltagateException.class)
        .hasMessageContaining(reason)
        .hasMessageNotContaining("s3cret");
  }

  @Test
  void aRegistryThatIsDownIsAnOutage() throws IOException {
    SchemaRegistry registry = registry("s3cret");
    server.stop(0);

    assertThatThrownBy(() -> registry.schema(1))
        .isInstanceOf(IOException.class)
        .hasMessageContaining("cannot be reached");
  }
}
