package dev.deltagate.sink.kafka;

import dev.deltagate.client.kafka.Brokers;
import dev.deltagate.model.delta.Deltas;
import dev.deltagate.model.delta.Position;
import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.model.value.Digest;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Problem;
import dev.deltagate.settings.Settings;
import dev.deltagate.sink.DeadLetters;
import dev.deltagate.sink.RejectingSink;
import dev.deltagate.sink.Retries;
import dev.deltagate.sink.Sender;
import dev.deltagate.sink.SinkQuery;
import dev.deltagate.sink.SinkSpec;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Properties;
import java.util.concurrent.ExecutionException;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** Writes one query's changes to a topic of its own, exactly once for a read_committed consumer. */
public record KafkaTopicSink(Brokers brokers, String topic, Format format)
    implements RejectingSink {
  /** The longest that brokers allow unless they are told otherwise. */
  private static final Duration TRANSACTION_TIMEOUT = Duration.ofMinutes(15);

  /** What a message's value is. */
  public enum Format {
    /** Deltagate's records. */
    JSON,
    /** Debezium's envelope without a schema. */
    DEBEZIUM_JSON,
    /** The row, or a tombstone. */
    UPSERT
  }

  public static SinkSpec from(Settings settings) {
    settings.allow("bootstrap-servers", "properties", "topic", "format");
    String format = settings.choice("format", "json", "debezium-json", "upsert").orElse("json");
    return new KafkaTopicSink(
        Brokers.from(settings),
        Brokers.topic(settings, "topic", settings.requiredText("topic")),
        Format.valueOf(format.toUpperCase(Locale.ROOT).replace('-', '_')));
  }

  /** The brokers are left out: the list of them changes, and the topic stays the same. */
  @Override
  public String identity() {
    return "kafka " + topic;
  }

  @Override
  public Optional<Problem> misfit(ResultSchema schema) {
    return format == Format.UPSERT && !schema.keyed()
        ? Optional.of(
            Problem.of(
                "the upsert format needs a key, and the query has none",
                "give the query a key, or use another format"))
        : Optional.empty();
  }

  @Override
  public List<Problem> check(SinkQuery sinkQuery) {
    List<Problem> problems = new ArrayList<>();
    try (Admin admin = brokers.admin()) {
      int timeoutMillis =
          new ProducerConfig(producerProperties(sinkQuery))
              .getInt(ProducerConfig.TRANSACTION_TIMEOUT_CONFIG);
      TopicSetup setup = new TopicSetup(this, admin);
      setup.requireWritableTopic();
      setup.requireTimeout(timeoutMillis);
      setup.requireTransactions(sinkQuery);
      new TopicTail(this, sinkQuery).read();
    } catch (ExecutionException | KafkaException e) {
      if (!Brokers.isDefinite(e)) {
        throw brokers.failure(e);
      }
      problems.add(brokers.problem(e));
    } catch (DeltagateException e) {
      problems.addAll(e.problems());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw DeltagateException.failed("the check was interrupted", "run it again");
    }
    return problems;
  }

  String subject(SinkQuery sinkQuery) {
    return sinkQuery.subject(identity());
  }

  Properties producerProperties(SinkQuery sinkQuery) {
    Properties properties = brokers.properties();
    properties.putIfAbsent(
        ProducerConfig.TRANSACTION_TIMEOUT_CONFIG, Long.toString(TRANSACTION_TIMEOUT.toMillis()));
    properties.setProperty(ProducerConfig.TRANSACTIONAL_ID_CONFIG, transactionPrefix(sinkQuery));
    properties.putIfAbsent(ProducerConfig.ENABLE_IDEMPOTENCE_CONFIG, "true");
    properties.setProperty(
        ProducerConfig.KEY_SERIALIZER_CLASS_CONFIG, ByteArraySerializer.class.getName());
    properties.setProperty(
        ProducerConfig.VALUE_SERIALIZER_CLASS_CONFIG, ByteArraySerializer.class.getName());
    return properties;
  }

  /** A query's transactional id. Format 1 had several, which began with this. */
  String transactionPrefix(SinkQuery sinkQuery) {
    return "deltagate-"
        + sinkQuery.pipeline()
        + "-"
        + Digest.hex(Message.writer(sinkQuery) + "/" + topic);
  }

  @Override
  public Optional<Position> position(SinkQuery sinkQuery) {
    try {
      return new TopicTail(this, sinkQuery).read().position();
    } catch (KafkaException e) {
      throw brokers.failure(e);
    }
  }

  @Override
  public boolean awaitsRepair() {
    return true;
  }

  /** Each transaction costs the brokers a marker in every partition that it wrote. */
  @Override
  public Duration gatherTime() {
    return Duration.ofMillis(100);
  }

  @Override
  public Sender open(SinkQuery sinkQuery, String state, Retries retries, DeadLetters deadLetters)
      throws IOException, InterruptedException {
    return TopicWriter.open(this, sinkQuery, TopicState.decode(state), deadLetters);
  }

  @Override
  public Optional<Sink<Deltas>> format1Sink(SinkQuery sinkQuery) {
    return Optional.of(new Format1TopicSink(this, sinkQuery));
  }
}
