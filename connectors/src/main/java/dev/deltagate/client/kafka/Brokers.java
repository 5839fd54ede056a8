package dev.deltagate.client.kafka;

import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Problem;
import dev.deltagate.problem.Reason;
import dev.deltagate.settings.Secret;
import dev.deltagate.settings.Secrets;
import dev.deltagate.settings.Settings;
import java.io.IOException;
import java.io.Serializable;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.stream.Stream;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.InvalidRecordException;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.config.ConfigException;
import org.apache.kafka.common.errors.AuthenticationException;
import org.apache.kafka.common.errors.AuthorizationException;
import org.apache.kafka.common.errors.InvalidTopicException;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.common.errors.RecordBatchTooLargeException;
import org.apache.kafka.common.errors.RecordTooLargeException;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.apache.kafka.common.errors.TransactionalIdAuthorizationException;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/**
 * A Kafka cluster and the way to log in to it.
 *
 * @param extra client properties, any of which may hold a password
 */
public record Brokers(String servers, Map<String, Secret> extra) implements Serializable {
  /** How long a question to the brokers may take. */
  public static final Duration PATIENCE = Duration.ofSeconds(15);

  /** Reads {@code bootstrap-servers} and {@code properties}. */
  public static Brokers from(Settings settings) {
    String servers =
        String.join(
            ",",
            settings
                .texts("bootstrap-servers")
                .orElseThrow(() -> settings.missing("bootstrap-servers")));
    if (!servers.matches("[^,\\s@]+:\\d{1,5}(\\s*,\\s*[^,\\s@]+:\\d{1,5})*")) {
      throw settings.error(
          "bootstrap-servers",
          "is not a list of brokers",
          "write host:9092, with commas between several");
    }
    return new Brokers(servers, Secrets.of(settings.section("properties")));
  }

  /** Returns the name, or refuses it if Kafka does not allow it for a topic. */
  public static String topic(Settings settings, String key, String name) {
    if (!name.matches("[A-Za-z0-9._-]{1,249}") || name.matches("\\.\\.?")) {
      throw settings.error(
          key, "has the topic \"" + name + "\"", "use at most 249 letters, digits, dots, _ and -");
    }
    return name;
  }

  public Properties properties() {
    Properties properties = new Properties();
    extra.forEach((name, value) -> properties.setProperty(name, value.reveal()));
    properties.setProperty(ConsumerConfig.BOOTSTRAP_SERVERS_CONFIG, servers);
    return properties;
  }

  public Admin admin() {
    return Admin.create(impatient());
  }

  /**
   * A consumer of committed records that belongs to no group, and never moves its position itself.
   */
  public KafkaConsumer<byte[], byte[]> consumer() {
    return consumer(IsolationLevel.READ_COMMITTED);
  }

  public KafkaConsumer<byte[], byte[]> consumer(IsolationLevel isolation) {
    Properties properties = impatient();
    properties.remove(ConsumerConfig.GROUP_ID_CONFIG);
    properties.setProperty(ConsumerConfig.ISOLATION_LEVEL_CONFIG, isolation.toString());
    properties.setProperty(ConsumerConfig.ENABLE_AUTO_COMMIT_CONFIG, "false");
    properties.setProperty(ConsumerConfig.AUTO_OFFSET_RESET_CONFIG, "none");
    properties.setProperty(ConsumerConfig.ALLOW_AUTO_CREATE_TOPICS_CONFIG, "false");
    properties.putIfAbsent(ConsumerConfig.FETCH_MAX_WAIT_MS_CONFIG, "25");
    return new KafkaConsumer<>(
        properties, new ByteArrayDeserializer(), new ByteArrayDeserializer());
  }

  private Properties impatient() {
    Properties properties = properties();
    properties.putIfAbsent(
        ConsumerConfig.REQUEST_TIMEOUT_MS_CONFIG, Long.toString(PATIENCE.toMillis()));
    properties.putIfAbsent(
        ConsumerConfig.DEFAULT_API_TIMEOUT_MS_CONFIG,
        properties.getProperty(ConsumerConfig.REQUEST_TIMEOUT_MS_CONFIG));
    return properties;
  }

  /** Whether trying again would meet the same error. */
  public static boolean isDefinite(Throwable error) {
    // The exception's type misleads in two cases. A host name that does not resolve is a
    // ConfigException, but may resolve later. A transaction timeout above the broker's limit is a
    // plain KafkaException, but will never succeed.
    String cause = ExceptionUtils.getRootCauseMessage(error);
    if (cause.contains("No resolvable bootstrap urls")) {
      return false;
    }
    return cause.contains("transaction.max.timeout.ms")
        || Stream.of(
                ConfigException.class,
                AuthenticationException.class,
                AuthorizationException.class,
                InvalidTopicException.class,
                InvalidRecordException.class,
                PolicyViolationException.class,
                RecordBatchTooLargeException.class,
                RecordTooLargeException.class)
            .anyMatch(kind -> ExceptionUtils.indexOfType(error, kind) >= 0);
  }

  public Problem problem(Throwable error) {
    return Problem.of(
        "Kafka at " + servers + ": " + Reason.of(ExceptionUtils.getRootCause(error)), hint(error));
  }

  private static String hint(Throwable error) {
    Throwable cause = ExceptionUtils.getRootCause(error);
    if (cause instanceof TransactionalIdAuthorizationException) {
      return "allow the Kafka user Write on the transactional ids with the prefix deltagate-";
    }
    if (cause instanceof TopicAuthorizationException) {
      return "allow the Kafka user Read on the topic; a sink also needs Write, and Create if the topic is missing";
    }
    if (cause instanceof RecordTooLargeException || cause instanceof RecordBatchTooLargeException) {
      return "raise the topic's max.message.bytes, and max.request.size under properties";
    }
    if (String.valueOf(cause.getMessage()).contains("transaction.max.timeout.ms")) {
      return "set transaction.timeout.ms under properties to at most the brokers' transaction.max.timeout.ms";
    }
    return isDefinite(error)
        ? "check the credentials and limits under properties, and the user's permissions"
        : "check that the brokers are running, and bootstrap-servers and properties";
  }

  /** Before a job runs: a definite error is one of the set-up, and an outage is a failure. */
  public DeltagateException failure(Throwable error) {
    return new DeltagateException(
        isDefinite(error) ? DeltagateException.Kind.INVALID : DeltagateException.Kind.FAILED,
        List.of(problem(error)));
  }

  /** For a running job: throws a definite error, and returns an outage for the caller to throw. */
  public IOException outage(String subject, Throwable error) {
    Problem problem = problem(error).about(subject);
    if (isDefinite(error)) {
      throw new DeltagateException(DeltagateException.Kind.FAILED, List.of(problem));
    }
    return new IOException(problem.message(), error);
  }
}
