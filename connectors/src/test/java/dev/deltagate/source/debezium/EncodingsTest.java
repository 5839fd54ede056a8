package dev.deltagate.source.debezium;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.MissingNode;
import dev.deltagate.model.catalog.Column;
import dev.deltagate.model.value.DataException;
import dev.deltagate.model.value.ValueText;
import java.io.IOException;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class EncodingsTest {
  private static String decode(String type, String schema, String json) throws IOException {
    ObjectMapper mapper = new ObjectMapper();
    Column column = ColumnTypes.declared("c", type).orElseThrow();
    JsonNode field = schema == null ? MissingNode.getInstance() : mapper.readTree(schema);
    return ValueText.format(
        column.type(),
        new Encodings("", "", "", "?")
            .decode(column.type(), column.modifier(), field, mapper.readTree(json)));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          numeric(10, 2)              |                                            | "+Do="                      | -19.90
          numeric                     | {"type":"bytes","parameters":{"scale":"3"}} | "B8Y="                      | 1.990
          numeric                     |                                            | {"scale":1,"value":"B8Y="}  | 199.0
          numeric                     | {"type":"string"}                          | "1234"                      | 1234
          numeric                     | {"type":"string"}                          | "NEGATIVE_INFINITY"         | -Infinity
          date                        |                                            | -1                          | 1969-12-31
          time(3)                     |                                            | 1001                        | 00:00:01.001
          time                        |                                            | 1001                        | 00:00:00.001001
          timestamp(0)                |                                            | -1000                       | 1969-12-31 23:59:59
          timestamp                   | {"name":"io.debezium.time.NanoTimestamp"}  | 1000                        | 1970-01-01 00:00:00.000001
          timestamp(3)                | {"name":"org.apache.kafka.connect.data.Timestamp"} | 1000                | 1970-01-01 00:00:01
          timestamp                   |                                            | -9223372036832400000        | -infinity
          timestamp with time zone    |                                            | "2030-01-01T01:00:00.5+01:00" | 2030-01-01 00:00:00.5+00
          interval                    |                                            | "P-1Y-2M3DT0H0M-0.000001S"  | -1 years -2 mons +3 days -00:00:00.000001
          double precision            |                                            | "NaN"                       | NaN
          bit(10)                     |                                            | "AQE="                      | 0100000001
          hstore                      |                                            | {"bb":null,"c":"x y"}       | "c"=>"x y", "bb"=>NULL
          enum('b', 'a,c')[]          |                                            | ["a,c"]                     | {"a,c"}
          date[]                      |                                            | [0, null]                   | {1970-01-01,NULL}
          """)
  void readsEachEncoding(String type, String schema, String json, String expected)
      throws IOException {
    assertThat(decode(type, schema, json)).isEqualTo(expected);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          numeric       |                   | "B8Y="      | scale is unknown
          numeric(4, 2) |                   | "19.90"     | encoding of numeric
          numeric       | {"type":"double"} | 19.9        | decimal.handling.mode
          interval      |                   | 86400000000 | interval.handling.mode
          int           |                   | 3000000000  | out of range
          numeric(4, 2) |                   | 19.9        | decimal.handling.mode
          numeric(4, 0) |                   | "1234"      | digits or base64
          bytea         | {"type":"string"} | "00ff"      | hex or base64
          time(3)       |                   | 3600000000  | time.precision.mode
          timestamp(3)  |                   | 1700000000000000 | time.precision.mode
          timestamp     | {"name":"org.apache.kafka.connect.data.Timestamp"} | 1 | loses microseconds
          text          | {"type":"bytes","name":"x.Decimal"} | "B8Y=" | schema is not one of text
          text[]        |                   | ["[Ljava.lang.String;@1f"] | several dimensions
          text          |                   | {}          | encoding of text
          """)
  void refusesWhatWouldBeAGuess(String type, String schema, String json, String reason) {
    assertThatThrownBy(() -> decode(type, schema, json))
        .isInstanceOfAny(DataException.class, Encodings.Unreadable.class)
        .hasMessageContaining(reason);
  }
}
