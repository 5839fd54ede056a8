package dev.deltagate.bench;

import static java.util.Objects.requireNonNull;

import java.net.URI;
import java.nio.file.Path;

/** The statements that declare Flink SQL's sources and sinks. */
final class FlinkSqlTables {
  private FlinkSqlTables() {}

  static String source(Table table, Assignment.Input input, Variant variant) {
    if (input instanceof Assignment.EventFiles files) {
      return create(
          table,
          """
          'connector' = 'filesystem', 'path' = '%s', 'format' = 'debezium-json',
          'source.monitor-interval' = '25 ms'
          """
              .formatted(Path.of(files.byTable(), table.name()).toUri()));
    }
    URI url = URI.create(requireNonNull(((Assignment.Slots) input).urls().get(table.database())));
    return create(
        table,
        """
        'connector' = 'postgres-cdc', 'hostname' = '%1$s', 'port' = '%2$d', 'username' = 'postgres', 'password' = 'unused',
        'database-name' = '%3$s', 'schema-name' = 'public', 'table-name' = '%4$s', 'slot.name' = 'flink_%4$s',
        'decoding.plugin.name' = 'pgoutput', 'debezium.publication.name' = '%5$s',
        'debezium.publication.autocreate.mode' = 'disabled',
        'scan.incremental.snapshot.enabled' = 'true', 'scan.incremental.snapshot.chunk.size' = '50000',
        'debezium.poll.interval.ms' = '%6$d'
        """
            .formatted(
                url.getHost(),
                url.getPort(),
                table.database(),
                table.name(),
                table.publication(),
                variant.has(Variant.Setting.LOW_LATENCY) ? 1 : 5));
  }

  /**
   * At least once, since exactly once would hold every row until a checkpoint. The producer's
   * batches are as large as Deltagate's.
   */
  static String sink(Assignment.Topic topic) {
    return create(
        topic.result(),
        """
        'connector' = 'upsert-kafka', 'properties.bootstrap.servers' = '%s', 'topic' = '%s',
        'key.format' = 'json', 'value.format' = 'json', 'value.json.encode.decimal-as-plain-number' = 'true',
        'sink.delivery-guarantee' = 'at-least-once', 'properties.batch.size' = '131072'
        """
            .formatted(topic.servers(), topic.name()));
  }

  private static String create(Table table, String options) {
    return "CREATE TABLE `%s` (%s, PRIMARY KEY (%s) NOT ENFORCED) WITH (%s)"
        .formatted(
            table.name(), table.columns().replace("varchar", "string"), table.key(), options);
  }
}
