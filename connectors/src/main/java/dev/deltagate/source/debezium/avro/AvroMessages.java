package dev.deltagate.source.debezium.avro;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.deltagate.problem.DeltagateException;
import java.io.IOException;
import java.io.Serializable;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.avro.AvroRuntimeException;
import org.apache.avro.Schema;
import org.apache.avro.io.BinaryDecoder;
import org.apache.avro.io.DecoderFactory;
import org.jspecify.annotations.Nullable;

/** Decodes messages with their writers' schemas, each of which is fetched once. */
public final class AvroMessages implements Serializable {
  private static final long serialVersionUID = 1L;
  private static final int HEADER_BYTES = 5;

  private final SchemaRegistry registry;
  private transient @Nullable Map<Integer, Known> schemas;

  private record Known(Schema avro, JsonNode connect) {}

  public AvroMessages(SchemaRegistry registry) {
    this.registry = registry;
  }

  /** Whether a message starts as one in Confluent's wire format does, and as no JSON can. */
  public static boolean isFramed(byte[] message) {
    return message.length >= HEADER_BYTES && message[0] == 0;
  }

  /**
   * A framed message as an object with its {@code schema} and {@code payload}.
   *
   * @throws IOException if the registry is down
   */
  public JsonNode decode(String where, byte[] message) throws IOException {
    int id = ByteBuffer.wrap(message).getInt(1);
    Known schema = schema(id);
    BinaryDecoder in =
        DecoderFactory.get()
            .binaryDecoder(message, HEADER_BYTES, message.length - HEADER_BYTES, null);
    ObjectNode tree = JsonNodeFactory.instance.objectNode();
    tree.set("schema", schema.connect);
    try {
      tree.set("payload", ConnectJson.value(schema.avro, in));
      if (in.isEnd()) {
        return tree;
      }
    } catch (IOException
        | AvroRuntimeException
        | IndexOutOfBoundsException
        | UnsupportedOperationException e) {
      // Reported below, like a message with bytes left over.
    }
    throw DeltagateException.failed(
        "the event at %s does not fit schema %d of the registry at %s"
            .formatted(where, id, registry.url()),
        "set schema-registry to the registry of the connector's converter, which must write Confluent's wire format");
  }

  private Known schema(int id) throws IOException {
    if (schemas == null) {
      schemas = new ConcurrentHashMap<>();
    }
    Known known = schemas.get(id);
    if (known == null) {
      Schema avro = registry.schema(id);
      known = new Known(avro, ConnectJson.schema(avro));
      schemas.put(id, known);
    }
    return known;
  }
}
