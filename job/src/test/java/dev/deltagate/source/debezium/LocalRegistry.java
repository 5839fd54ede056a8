package dev.deltagate.source.debezium;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.deltagate.testing.Transcript;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.io.BinaryEncoder;
import org.apache.avro.io.EncoderFactory;

/**
 * A schema registry on loopback, and a converter that registers its schemas there. It writes what
 * {@code JsonConverter} wrote again in Avro, with the properties of Confluent's converter.
 */
final class LocalRegistry implements AutoCloseable {
  static final String USER = "reader";
  static final String PASSWORD = "registry-secret";

  /** How many of the next requests are answered with 503. */
  final AtomicInteger outages = new AtomicInteger();

  private final List<Schema> schemas = new CopyOnWriteArrayList<>();
  private final Map<JsonNode, Integer> ids = new HashMap<>();
  private final HttpServer server;

  LocalRegistry() throws IOException {
    server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    server.createContext("/schemas/ids/", this::answer);
    server.start();
  }

  String url() {
    return "http://127.0.0.1:" + server.getAddress().getPort();
  }

  private void answer(HttpExchange exchange) throws IOException {
    String login =
        Base64.getEncoder()
            .encodeToString((USER + ":" + PASSWORD).getBytes(StandardCharsets.UTF_8));
    int id = Integer.parseInt(exchange.getRequestURI().getPath().replaceFirst(".*/", ""));
    if (outages.getAndUpdate(left -> Math.max(0, left - 1)) > 0) {
      exchange.sendResponseHeaders(503, -1);
    } else if (!("Basic " + login).equals(exchange.getRequestHeaders().getFirst("Authorization"))) {
      exchange.sendResponseHeaders(401, -1);
    } else if (id >= schemas.size()) {
      exchange.sendResponseHeaders(404, -1);
    } else {
      String body =
          JsonNodeFactory.instance
              .objectNode()
              .put("schema", schemas.get(id).toString())
              .toString();
      exchange.sendResponseHeaders(200, 0);
      exchange.getResponseBody().write(body.getBytes(StandardCharsets.UTF_8));
    }
    exchange.close();
  }

  /** A message with a schema and a payload, in Confluent's wire format. */
  byte[] convert(String json) {
    JsonNode message = Transcript.parse(json);
    int id =
        ids.computeIfAbsent(
            message.get("schema"),
            schema -> {
              schemas.add(required(schema, new HashMap<>()));
              return schemas.size() - 1;
            });
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    out.writeBytes(ByteBuffer.allocate(5).put((byte) 0).putInt(id).array());
    BinaryEncoder encoder = EncoderFactory.get().directBinaryEncoder(out, null);
    try {
      new GenericDatumWriter<>(schemas.get(id))
          .write(datum(schemas.get(id), message.get("payload")), encoder);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return out.toByteArray();
  }

  /** An optional field that has a default has it first in its union, as Avro demands. */
  private static Schema schema(JsonNode connect, Map<String, Schema> records) {
    Schema type = required(connect, records);
    Schema none = Schema.create(Schema.Type.NULL);
    if (!connect.path("optional").asBoolean()) {
      return type;
    }
    return connect.has("default") ? Schema.createUnion(type, none) : Schema.createUnion(none, type);
  }

  private static Schema required(JsonNode connect, Map<String, Schema> records) {
    String type = connect.get("type").asText();
    String name = connect.path("name").asText("");
    if (records.containsKey(name)) {
      return records.get(name);
    }
    Schema schema =
        switch (type) {
          case "struct" -> record(connect, name, records);
          case "array" -> Schema.createArray(schema(connect.get("items"), records));
          case "map" -> Schema.createMap(schema(connect.get("values"), records));
          case "int8", "int16", "int32" -> Schema.create(Schema.Type.INT);
          case "int64" -> Schema.create(Schema.Type.LONG);
          default -> new Schema.Parser().parse('"' + type + '"');
        };
    if (type.matches("int8|int16")) {
      schema.addProp("connect.type", type);
    }
    if (!name.isEmpty()) {
      schema.addProp("connect.name", name);
    }
    if (connect.has("parameters")) {
      schema.addProp("connect.parameters", connect.get("parameters"));
    }
    return schema;
  }

  private static Schema record(JsonNode connect, String name, Map<String, Schema> records) {
    List<Schema.Field> fields = new ArrayList<>();
    connect
        .get("fields")
        .forEach(
            field ->
                fields.add(new Schema.Field(field.get("field").asText(), schema(field, records))));
    String known = name.isEmpty() ? "ConnectDefault" + records.size() : name;
    records.put(known, Schema.createRecord(known, null, null, false, fields));
    return records.get(known);
  }

  /** Avro's generic writer takes any value as an object. */
  private static Object datum(Schema schema, JsonNode value) {
    if (value.isNull()) {
      return null;
    }
    return switch (schema.getType()) {
      case UNION ->
          datum(schema.getTypes().get(schema.getTypes().get(0).isNullable() ? 1 : 0), value);
      case BOOLEAN -> value.asBoolean();
      case INT -> value.asInt();
      case LONG -> value.asLong();
      case FLOAT -> Float.parseFloat(value.asText());
      case DOUBLE -> Double.parseDouble(value.asText());
      case BYTES -> ByteBuffer.wrap(Base64.getDecoder().decode(value.asText()));
      case RECORD -> {
        GenericData.Record record = new GenericData.Record(schema);
        schema
            .getFields()
            .forEach(
                field -> record.put(field.name(), datum(field.schema(), value.get(field.name()))));
        yield record;
      }
      case ARRAY -> {
        GenericData.Array<Object> array = new GenericData.Array<>(value.size(), schema);
        value.forEach(item -> array.add(datum(schema.getElementType(), item)));
        yield array;
      }
      case MAP -> {
        Map<String, Object> map = new HashMap<>();
        value
            .properties()
            .forEach(
                entry -> map.put(entry.getKey(), datum(schema.getValueType(), entry.getValue())));
        yield map;
      }
      default -> value.asText();
    };
  }

  @Override
  public void close() {
    server.stop(0);
  }
}
