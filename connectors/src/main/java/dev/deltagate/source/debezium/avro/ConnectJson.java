package dev.deltagate.source.debezium.avro;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Base64;
import java.util.HashSet;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import org.apache.avro.LogicalType;
import org.apache.avro.LogicalTypes;
import org.apache.avro.Schema;
import org.apache.avro.io.Decoder;

/**
 * Spells Avro's schemas and values as Kafka Connect's {@code JsonConverter} does. A converter keeps
 * what Avro has no word for in properties whose names start with {@code connect.}.
 */
final class ConnectJson {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final JsonNodeFactory NODES = JsonNodeFactory.instance;

  /** The names of Avro's logical types, for a schema that lacks {@code connect.name}. */
  private static final Map<String, String> LOGICAL =
      Map.of(
          "decimal", "org.apache.kafka.connect.data.Decimal",
          "date", "org.apache.kafka.connect.data.Date",
          "time-millis", "org.apache.kafka.connect.data.Time",
          "timestamp-millis", "org.apache.kafka.connect.data.Timestamp",
          "time-micros", "io.debezium.time.MicroTime",
          "timestamp-micros", "io.debezium.time.MicroTimestamp",
          "uuid", "io.debezium.data.Uuid");

  private ConnectJson() {}

  static JsonNode schema(Schema avro) {
    return schema(avro, new HashSet<>());
  }

  /** {@code enclosing} names the records around this schema, since one may contain itself. */
  private static ObjectNode schema(Schema avro, Set<String> enclosing) {
    if (avro.isUnion()) {
      Schema present =
          avro.getTypes().stream().filter(type -> !type.isNullable()).findFirst().orElse(null);
      return (present == null ? NODES.objectNode() : schema(present, enclosing))
          .put("optional", avro.isNullable());
    }
    ObjectNode schema = NODES.objectNode().put("type", type(avro)).put("optional", false);
    describeLogicalType(avro, schema);
    if (avro.getType() == Schema.Type.ARRAY) {
      schema.set("items", schema(avro.getElementType(), enclosing));
    } else if (avro.getType() == Schema.Type.RECORD && enclosing.add(avro.getFullName())) {
      ArrayNode fields = schema.putArray("fields");
      for (Schema.Field field : avro.getFields()) {
        fields.add(schema(field.schema(), enclosing).put("field", field.name()));
      }
      enclosing.remove(avro.getFullName());
    }
    return schema;
  }

  private static String type(Schema avro) {
    String narrow = avro.getProp("connect.type");
    return switch (avro.getType()) {
      case INT -> narrow == null ? "int32" : narrow;
      case LONG -> "int64";
      case RECORD -> "struct";
      case ENUM -> "string";
      case FIXED -> "bytes";
      default -> avro.getType().name().toLowerCase(Locale.ROOT);
    };
  }

  private static void describeLogicalType(Schema avro, ObjectNode schema) {
    LogicalType logical = avro.getLogicalType();
    String name = avro.getProp("connect.name");
    if (name == null && logical != null) {
      name = LOGICAL.get(logical.getName());
    }
    if (name != null) {
      schema.put("name", name);
    }
    JsonNode properties = JSON.valueToTree(avro.getObjectProps());
    if (properties.has("connect.default")) {
      schema.set("default", properties.get("connect.default"));
    }
    if (properties.has("connect.parameters")) {
      schema.set("parameters", properties.get("connect.parameters"));
    } else if (logical instanceof LogicalTypes.Decimal decimal) {
      schema
          .putObject("parameters")
          .put("scale", Integer.toString(decimal.getScale()))
          .put("connect.decimal.precision", Integer.toString(decimal.getPrecision()));
    }
  }

  /** Reads one value. Bytes, a decimal's too, become base64. */
  static JsonNode value(Schema avro, Decoder in) throws IOException {
    return switch (avro.getType()) {
      case NULL -> NODES.nullNode();
      case BOOLEAN -> NODES.booleanNode(in.readBoolean());
      case INT -> NODES.numberNode(in.readInt());
      case LONG -> integer(in.readLong());
      case FLOAT -> NODES.numberNode(in.readFloat());
      case DOUBLE -> NODES.numberNode(in.readDouble());
      case STRING -> NODES.textNode(in.readString());
      case ENUM -> NODES.textNode(avro.getEnumSymbols().get(in.readEnum()));
      case UNION -> value(avro.getTypes().get(in.readIndex()), in);
      case BYTES -> {
        ByteBuffer buffer = in.readBytes(null);
        byte[] bytes = new byte[buffer.remaining()];
        buffer.get(bytes);
        yield base64(bytes);
      }
      case FIXED -> {
        byte[] bytes = new byte[avro.getFixedSize()];
        in.readFixed(bytes);
        yield base64(bytes);
      }
      case RECORD -> {
        ObjectNode record = NODES.objectNode();
        for (Schema.Field field : avro.getFields()) {
          record.set(field.name(), value(field.schema(), in));
        }
        yield record;
      }
      case ARRAY -> array(avro.getElementType(), in);
      case MAP -> map(avro.getValueType(), in);
    };
  }

  private static JsonNode array(Schema element, Decoder in) throws IOException {
    ArrayNode array = NODES.arrayNode();
    for (long block = in.readArrayStart(); block > 0; block = in.arrayNext()) {
      for (long i = 0; i < block; i++) {
        array.add(value(element, in));
      }
    }
    return array;
  }

  private static JsonNode map(Schema values, Decoder in) throws IOException {
    ObjectNode map = NODES.objectNode();
    for (long block = in.readMapStart(); block > 0; block = in.mapNext()) {
      for (long i = 0; i < block; i++) {
        map.set(in.readString(), value(values, in));
      }
    }
    return map;
  }

  /** The node that parsing the number would give, so that it equals one from a JSON message. */
  private static JsonNode integer(long number) {
    return number == (int) number ? NODES.numberNode((int) number) : NODES.numberNode(number);
  }

  private static JsonNode base64(byte[] bytes) {
    return NODES.textNode(Base64.getEncoder().encodeToString(bytes));
  }
}
