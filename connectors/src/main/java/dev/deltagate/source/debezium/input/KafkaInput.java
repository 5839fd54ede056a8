package dev.deltagate.source.debezium.input;

import dev.deltagate.client.kafka.Brokers;
import dev.deltagate.client.kafka.Partitions;
import dev.deltagate.problem.Problem;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.LongConsumer;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;

/**
 * A Debezium connector's topics.
 *
 * @param prefix its {@code topic.prefix}
 * @param routes the topics of tables that do not have their usual one
 */
public record KafkaInput(
    Brokers brokers, String prefix, String transactions, Map<String, String> routes)
    implements DebeziumInput {

  /** Debezium replaces what Kafka does not allow in a name. */
  String topic(String collection) {
    return routes.getOrDefault(
        collection, (prefix + "." + collection).replaceAll("[^A-Za-z0-9._-]", "_"));
  }

  @Override
  public String origin() {
    return "the topics of " + prefix;
  }

  @Override
  public List<Envelope> samples() throws IOException {
    return gather(
        topic -> !topic.equals(transactions),
        (consumer, partition) ->
            Partitions.first(
                consumer,
                partition,
                record -> parse(record).filter(event -> event.operation() != 't')));
  }

  @Override
  public List<Envelope> latest() throws IOException {
    return gather(
        topic -> true,
        (consumer, partition) -> Partitions.last(consumer, partition, KafkaInput::parse));
  }

  @Override
  public boolean search(Set<String> collections, Predicate<Envelope> test) throws IOException {
    Set<String> topics = collections.stream().map(this::topic).collect(Collectors.toSet());
    Partitions.Reader<Envelope> reader =
        record ->
            parse(record)
                .filter(event -> collections.contains(event.collection()) && test.test(event));
    try (KafkaConsumer<byte[], byte[]> consumer = brokers.consumer()) {
      return Partitions.of(consumer, topics::contains).stream()
          .anyMatch(partition -> Partitions.first(consumer, partition, reader).isPresent());
    } catch (KafkaException e) {
      throw brokers.outage(prefix, e);
    }
  }

  @Override
  public List<Problem> check(List<String> collections) throws IOException {
    boolean streamed = latest().stream().anyMatch(Envelope::isWrite);
    Set<String> topics = collections.stream().map(this::topic).collect(Collectors.toSet());
    try (KafkaConsumer<byte[], byte[]> consumer = brokers.consumer()) {
      List<TopicPartition> ordering = Partitions.of(consumer, transactions::equals);
      if (ordering.size() > 1) {
        return List.of(severalPartitions());
      }
      if (ordering.isEmpty() && streamed) {
        return List.of(
            Problem.of(
                "there are changes, but no topic "
                    + transactions
                    + " to say where transactions end",
                "set provide.transaction.metadata=true on the connector, and transaction-topic here if it sets topic.transaction"));
      }
      return Partitions.of(consumer, topic -> topics.contains(topic) || isOurs(topic)).isEmpty()
          ? List.of(
              Problem.of(
                  "no topic starts with " + prefix + ".",
                  "set topic-prefix to the connector's topic.prefix, and let it take its snapshot"))
          : List.of();
    } catch (KafkaException e) {
      throw brokers.outage(prefix, e);
    }
  }

  Problem severalPartitions() {
    return Problem.of(
        "topic " + transactions + " has several partitions, so the order of commits is lost",
        "create it with one partition, and have Debezium take a new snapshot");
  }

  @Override
  public boolean isFileBased() {
    return false;
  }

  @Override
  public Reader open(
      List<String> collections, Map<String, EnvelopeQueue.Offset> offsets, boolean growing) {
    return new KafkaInputReader(this, collections, offsets);
  }

  private static Optional<Envelope> parse(ConsumerRecord<byte[], byte[]> record) {
    return parse(record, Envelope.IGNORE_BEGIN);
  }

  static Optional<Envelope> parse(ConsumerRecord<byte[], byte[]> record, LongConsumer begun) {
    String where =
        "topic "
            + record.topic()
            + ", partition "
            + record.partition()
            + ", offset "
            + record.offset();
    return Envelope.ofMessage(
        where,
        record.key(),
        record.value(),
        record.headers().lastHeader("__debezium.newkey") != null,
        begun);
  }

  private boolean isOurs(String topic) {
    return topic.equals(transactions)
        || routes.containsValue(topic)
        || (topic.startsWith(prefix + ".") && topic.indexOf('.', prefix.length() + 1) > 0);
  }

  private List<Envelope> gather(
      Predicate<String> topics,
      BiFunction<KafkaConsumer<byte[], byte[]>, TopicPartition, Optional<Envelope>> pick)
      throws IOException {
    try (KafkaConsumer<byte[], byte[]> consumer = brokers.consumer()) {
      return Partitions.of(consumer, topics.and(this::isOurs)).stream()
          .flatMap(partition -> pick.apply(consumer, partition).stream())
          .toList();
    } catch (KafkaException e) {
      throw brokers.outage(prefix, e);
    }
  }
}
