package dev.deltagate.source.debezium.input;

import dev.deltagate.client.kafka.Brokers;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletionException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.config.TopicConfig;
import org.apache.kafka.common.errors.AuthorizationException;

/**
 * What a topic's settings promise to keep.
 *
 * @param keptMillis for how long no message is deleted; 0 if the topic has a limit in bytes
 */
record TopicRetention(boolean compacts, long keptMillis) {
  /** For a user who may not read the settings. */
  private static final TopicRetention UNKNOWN = new TopicRetention(true, 0);

  static TopicRetention of(Brokers brokers, String topic) throws IOException {
    ConfigResource resource = new ConfigResource(ConfigResource.Type.TOPIC, topic);
    try (Admin admin = brokers.admin()) {
      Config config =
          admin
              .describeConfigs(List.of(resource))
              .all()
              .toCompletionStage()
              .toCompletableFuture()
              .join()
              .get(resource);
      return config == null ? UNKNOWN : of(config);
    } catch (CompletionException | KafkaException e) {
      if (e.getCause() instanceof AuthorizationException) {
        return UNKNOWN;
      }
      throw brokers.outage(topic, e);
    }
  }

  private static TopicRetention of(Config config) {
    String policy = value(config, TopicConfig.CLEANUP_POLICY_CONFIG, "delete");
    long millis = Long.parseLong(value(config, TopicConfig.RETENTION_MS_CONFIG, "0"));
    long bytes = Long.parseLong(value(config, TopicConfig.RETENTION_BYTES_CONFIG, "-1"));
    boolean forEver = !policy.contains("delete") || (millis < 0 && bytes < 0);
    return new TopicRetention(
        policy.contains("compact"), forEver ? Long.MAX_VALUE : bytes < 0 ? millis : 0);
  }

  private static String value(Config config, String name, String otherwise) {
    ConfigEntry entry = config.get(name);
    return entry == null || entry.value() == null ? otherwise : entry.value();
  }
}
