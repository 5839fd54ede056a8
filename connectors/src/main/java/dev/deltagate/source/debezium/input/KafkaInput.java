package dev.deltagate.source.debezium.input;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import dev.deltagate.client.kafka.Brokers;
import dev.deltagate.client.kafka.Partitions;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Problem;
import dev.deltagate.problem.Reason;
import dev.deltagate.source.debezium.avro.AvroMessages;
import java.io.IOException;
import java.io.Reader;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.LongConsumer;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.io.function.IOFunction;
import org.apache.commons.io.function.Uncheck;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.jspecify.annotations.Nullable;

/**
 * A Debezium connector's topics.
 *
 * @param prefix its {@code topic.prefix}
 * @param routes the topics of tables that do not have their usual one
 * @param avro null if there is no schema registry
 */
public record KafkaInput(
    Brokers brokers,
    String prefix,
    String transactions,
    String notificationTopic,
    String signalTopic,
    Map<String, String> routes,
    @Nullable AvroMessages avro)
    implements StoredInput {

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
    Partitions.Reader<Envelope> withRow = record -> parse(record).filter(Envelope::hasRow);
    return gather(
        topic -> !topic.equals(transactions),
        (consumer, partition) ->
            Stream.concat(
                Partitions.first(consumer, partition, withRow).stream(),
                Partitions.last(consumer, partition, withRow).stream()));
  }

  @Override
  public List<Envelope> latest() throws IOException {
    return gather(
        topic -> true,
        (consumer, partition) -> Partitions.last(consumer, partition, this::parse).stream());
  }

  @Override
  public boolean search(Set<String> collections, Predicate<Envelope> test) throws IOException {
    Partitions.Reader<Envelope> reader =
        record ->
            parse(record)
                .filter(event -> collections.contains(event.collection()) && test.test(event));
    return consume(
        consumer ->
            Partitions.of(consumer, topics(collections)::contains).stream()
                .anyMatch(partition -> Partitions.first(consumer, partition, reader).isPresent()));
  }

  @Override
  public List<Extent> scanChanges(Set<String> collections, Visitor visitor) throws IOException {
    return scan(topics(collections), visitor);
  }

  @Override
  public List<Extent> scanEnds(Visitor visitor) throws IOException {
    return scan(Set.of(transactions), visitor);
  }

  private List<Extent> scan(Set<String> topics, Visitor visitor) throws IOException {
    return consume(
        consumer -> {
          List<Extent> extents = new ArrayList<>();
          for (TopicPartition partition : Partitions.of(consumer, topics::contains)) {
            extents.add(new PartitionScan(partition, visitor).run(consumer));
          }
          return extents;
        });
  }

  /** One reading of a partition, from its first message to its last. */
  private final class PartitionScan {
    private final TopicPartition partition;
    private final Visitor visitor;
    private long messages;
    private long afterEvents;

    PartitionScan(TopicPartition partition, Visitor visitor) {
      this.partition = partition;
      this.visitor = visitor;
    }

    Extent run(KafkaConsumer<byte[], byte[]> consumer) throws IOException {
      long start = Partitions.start(consumer, partition);
      long end = Partitions.end(consumer, partition);
      afterEvents = start;
      Partitions.each(consumer, partition, start, end, this::visit);
      // The markers of Kafka's own transactions take up offsets too, so a gap alone proves nothing.
      boolean compacted =
          messages < end - start && TopicRetention.of(brokers, partition.topic()).compacts();
      return new Extent(
          partition.toString(),
          new EnvelopeQueue.Offset(start, 0),
          new EnvelopeQueue.Offset(afterEvents, 0),
          compacted);
    }

    private void visit(ConsumerRecord<byte[], byte[]> record) throws IOException {
      messages++;
      Optional<Envelope> event = parse(record);
      if (event.isPresent()) {
        afterEvents = record.offset() + 1;
        visitor.visit(partition.toString(), new EnvelopeQueue.Offset(afterEvents, 0), event.get());
      }
    }
  }

  /** Several connectors may share a topic for their notifications. */
  @Override
  public List<JsonNode> notifications() throws IOException {
    Partitions.Reader<JsonNode> reader =
        record ->
            Envelope.notification(tree(where(record), record.value()))
                .filter(
                    notice ->
                        notice.at("/additional_data/connector_name").asText(prefix).equals(prefix));
    return consume(consumer -> Partitions.all(consumer, notificationTopic, reader));
  }

  /** A signal's key names the connector that it is for. */
  @Override
  public List<SnapshotRequest> snapshotRequests() throws IOException {
    byte[] key = prefix.getBytes(StandardCharsets.UTF_8);
    Partitions.Reader<SnapshotRequest> reader =
        record ->
            record.value() != null && Arrays.equals(record.key(), key)
                ? SnapshotRequest.ofMessage(1000 * record.timestamp(), record.value())
                : Optional.empty();
    return consume(
        consumer -> {
          try {
            return Partitions.all(consumer, signalTopic, reader);
          } catch (TopicAuthorizationException e) {
            // Few pipelines need this topic. A load that finds no signal for its snapshot says so.
            return List.of();
          }
        });
  }

  @Override
  public boolean hasLostEnds() throws IOException {
    return consume(
        consumer ->
            Partitions.of(consumer, transactions::equals).stream()
                .anyMatch(partition -> Partitions.start(consumer, partition) > 0));
  }

  @Override
  public boolean mayHold(String queue, String collection) {
    return queue.substring(0, queue.lastIndexOf('-')).equals(topic(collection));
  }

  @Override
  public boolean keepsSince(String collection, long micros) throws IOException {
    return System.currentTimeMillis() - micros / 1000
        < TopicRetention.of(brokers, topic(collection)).keptMillis();
  }

  @Override
  public List<Problem> check(List<String> collections) throws IOException {
    boolean streamed = latest().stream().anyMatch(Envelope::isWrite);
    Set<String> topics = topics(Set.copyOf(collections));
    return consume(
        consumer -> {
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
        });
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

  private Optional<Envelope> parse(ConsumerRecord<byte[], byte[]> record) {
    return parse(record, Envelope.IGNORE_BEGIN);
  }

  /** An outage of the schema registry is an {@link UncheckedIOException}. */
  Optional<Envelope> parse(ConsumerRecord<byte[], byte[]> record, LongConsumer begun) {
    String where = where(record);
    return Envelope.ofMessage(
        where,
        () -> tree(where, record.key()),
        tree(where, record.value()),
        record.headers().lastHeader("__debezium.newkey") != null,
        begun);
  }

  private JsonNode tree(String where, byte @Nullable [] message) {
    if (message == null) {
      return MissingNode.getInstance();
    }
    if (!AvroMessages.isFramed(message)) {
      return Envelope.parse(where, message);
    }
    AvroMessages decoder = avro;
    if (decoder == null) {
      throw DeltagateException.invalid(
          "the event at " + where + " is not JSON, and seems to be Avro",
          "add schema-registry: {url: \"http://host:8081\"} to the source");
    }
    return Uncheck.get(() -> decoder.decode(where, message));
  }

  private static String where(ConsumerRecord<byte[], byte[]> record) {
    return "topic "
        + record.topic()
        + ", partition "
        + record.partition()
        + ", offset "
        + record.offset();
  }

  private Set<String> topics(Set<String> collections) {
    return collections.stream().map(this::topic).collect(Collectors.toSet());
  }

  private boolean isOurs(String topic) {
    return topic.equals(transactions)
        || routes.containsValue(topic)
        || (topic.startsWith(prefix + ".") && topic.indexOf('.', prefix.length() + 1) > 0);
  }

  private List<Envelope> gather(
      Predicate<String> topics,
      BiFunction<KafkaConsumer<byte[], byte[]>, TopicPartition, Stream<Envelope>> pick)
      throws IOException {
    return consume(
        consumer ->
            Partitions.of(consumer, topics.and(this::isOurs)).stream()
                .flatMap(partition -> pick.apply(consumer, partition))
                .toList());
  }

  private <T> T consume(IOFunction<KafkaConsumer<byte[], byte[]>, T> work) throws IOException {
    try (KafkaConsumer<byte[], byte[]> consumer = brokers.consumer()) {
      return work.apply(consumer);
    } catch (KafkaException e) {
      throw brokers.outage(prefix, e);
    } catch (UncheckedIOException e) {
      throw new IOException(Reason.of(requireNonNull(e.getCause())), e);
    }
  }
}
