package dev.deltagate.source.postgres.protocol;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.deltagate.client.postgres.Sql;
import dev.deltagate.model.catalog.Table;
import dev.deltagate.model.change.CapturedTable;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.value.DataException;
import dev.deltagate.model.value.Row;
import dev.deltagate.testing.TestDatabase;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyOut;

/** Damages what a real server sent. The result is a value or a clear error, and nothing else. */
class ParserFuzzTest {
  private static final int ROUNDS = 200_000;
  private static final List<byte[]> MESSAGES = new ArrayList<>();
  private static final List<byte[]> LINES = new ArrayList<>();
  private static Table table;

  private final Random random = new Random(Long.getLong("seed", 1));

  @BeforeAll
  static void record() throws SQLException {
    try (TestDatabase database = TestDatabase.create();
        Connection connection = database.connect()) {
      database.execute(
          """
          CREATE TABLE t (id int PRIMARY KEY, words text, amount numeric, at timestamptz, list int[], raw bytea);
          CREATE PUBLICATION everything FOR ALL TABLES
          """);
      database.execute(
          "SELECT pg_create_logical_replication_slot('" + database.name() + "', 'pgoutput')");
      database.execute(
          """
          INSERT INTO t SELECT g, (SELECT string_agg(chr(c), '') FROM generate_series(g, 130) c) || E'\\\\N',
            g / 7.0, now(), ARRAY[g, NULL], '\\x5c00' FROM generate_series(1, 5) g;
          INSERT INTO t VALUES (6);
          UPDATE t SET id = 7 WHERE id = 6
          """);
      table = (Table) database.catalog().find(null, "t").orElseThrow();
      CopyOut copy = connection.unwrap(PGConnection.class).getCopyAPI().copyOut("COPY t TO STDOUT");
      for (byte[] line = copy.readFromCopy(); line != null; line = copy.readFromCopy()) {
        LINES.add(line);
      }
      database.execute("DELETE FROM t WHERE id = 1; TRUNCATE t");
      MESSAGES.addAll(
          Sql.list(
              connection,
              "SELECT data FROM pg_logical_slot_get_binary_changes(?, NULL, NULL, 'proto_version', '1', 'publication_names', 'everything')",
              row ->
                  new ByteWriter()
                      .writeByte('w')
                      .write(new byte[24])
                      .write(row.getBytes(1))
                      .toArray(),
              database.name()));
    }
  }

  private static RowDecoder decoder() {
    return new RowDecoder(CapturedTable.of(table, table.columns()).layout(), table.columns());
  }

  private static Row decode(Tuple tuple) {
    return decoder().decode(tuple, IntStream.range(0, table.columns().size()).toArray(), null);
  }

  private byte[] damage(List<byte[]> samples) {
    byte[] bytes = samples.get(random.nextInt(samples.size()));
    bytes =
        Arrays.copyOf(
            bytes, random.nextInt(4) == 0 ? random.nextInt(bytes.length + 8) : bytes.length);
    for (int hits = random.nextInt(4); hits > 0 && bytes.length > 0; hits--) {
      bytes[random.nextInt(bytes.length)] =
          (byte)
              (random.nextBoolean() ? random.nextInt() : "\\\t\nNutK\0".charAt(random.nextInt(8)));
    }
    return bytes;
  }

  private static void assertSomeAreRefusedAndNoneCrash(Runnable attempt) {
    int refused = 0;
    for (int i = 0; i < ROUNDS; i++) {
      try {
        attempt.run();
      } catch (DataException e) {
        refused++;
      }
    }
    assertThat(refused).isBetween(ROUNDS / 10, ROUNDS * 9 / 10);
  }

  @Test
  void copyAndTheLogGiveTheSameRows() {
    List<Row> logged =
        MESSAGES.stream()
            .map(PgOutput::parse)
            .flatMap(
                message ->
                    message instanceof ReplicationMessage.RowWrite write && write.inserts()
                        ? Stream.of(decode(write.after()))
                        : Stream.empty())
            .toList();

    assertThat(
            LINES.subList(0, 5).stream().map(line -> decoder().decodeCopy(line.clone())).toList())
        .isEqualTo(logged.subList(0, 5));
  }

  @Test
  void noPrefixOfAMessageIsAMessage() {
    for (byte[] message : MESSAGES) {
      for (int length = 0; length < message.length; length++) {
        byte[] prefix = Arrays.copyOf(message, length);
        assertThatThrownBy(() -> PgOutput.parse(prefix)).isInstanceOf(DataException.class);
      }
    }
  }

  @Test
  void damagedMessages() {
    assertSomeAreRefusedAndNoneCrash(
        () -> {
          if (PgOutput.parse(damage(MESSAGES)) instanceof ReplicationMessage.RowWrite write
              && write.after() != null
              && write.after().width() == table.columns().size()) {
            decode(write.after()).values();
          }
        });
  }

  @Test
  void damagedLines() {
    RowDecoder decoder = decoder();

    assertSomeAreRefusedAndNoneCrash(() -> decoder.decodeCopy(damage(LINES)).values());
  }
}
