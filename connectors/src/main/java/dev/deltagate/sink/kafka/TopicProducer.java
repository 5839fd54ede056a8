package dev.deltagate.sink.kafka;

import dev.deltagate.problem.DeltagateException;
import dev.deltagate.sink.SinkQuery;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.errors.InterruptException;
import org.apache.kafka.common.header.Header;

/** A transactional producer of one query's messages. */
final class TopicProducer {
  private static final long BATCH_BYTES = 128 * 1024;

  /** Headers and framing. */
  private static final int OVERHEAD_BYTES = 1024;

  /** At most what a batch of one message has besides its key, value and headers. */
  private static final int FRAMING_BYTES = 110;

  /** How long closing may take to abort an open transaction. Otherwise the next producer does. */
  private static final Duration CLOSE_TIME = Duration.ofSeconds(1);

  private final String topic;
  private final String subject;
  private final String writer;
  private final long largestBytes;
  private final long largestForTopic;
  private final KafkaProducer<byte[], byte[]> producer;

  /** Where each partition that the open transaction has written will end, once it is committed. */
  private final Map<Integer, Long> ends = new ConcurrentHashMap<>();

  private boolean inTransaction;

  private TopicProducer(
      KafkaTopicSink sink, SinkQuery sinkQuery, Properties properties, long largestForTopic) {
    this.largestForTopic = largestForTopic;
    this.topic = sink.topic();
    this.subject = sink.subject(sinkQuery);
    this.writer = Message.writer(sinkQuery);
    this.largestBytes =
        new ProducerConfig(properties).getInt(ProducerConfig.MAX_REQUEST_SIZE_CONFIG);
    this.producer = new KafkaProducer<>(properties);
  }

  /** Creates the topic too, if it is missing. */
  static TopicProducer create(KafkaTopicSink sink, SinkQuery sinkQuery)
      throws ExecutionException, InterruptedException {
    Properties properties = sink.producerProperties(sinkQuery);
    long largestForTopic;
    Admin admin = sink.brokers().admin();
    try {
      TopicSetup setup = new TopicSetup(sink, admin);
      setup.createIfMissing();
      largestForTopic = setup.largestBatchBytes().orElse(Long.MAX_VALUE);
      // The producer would try for ever to split a batch that is too large for the topic.
      long batchBytes = Math.min(BATCH_BYTES, largestForTopic);
      properties.putIfAbsent(ProducerConfig.BATCH_SIZE_CONFIG, Long.toString(batchBytes));
    } finally {
      // After an interrupt, a plain close would wait for the unanswered call.
      admin.close(Duration.ZERO);
    }
    return new TopicProducer(sink, sinkQuery, properties, largestForTopic);
  }

  /** Returns once the last producer's transaction has been committed or aborted. */
  void fenceOthers() {
    producer.initTransactions();
  }

  /** Why the producer or the topic would reject the message, if one would. */
  Optional<String> oversized(Message message) {
    if (message.sizeBytes() + OVERHEAD_BYTES > largestBytes) {
      return Optional.of(
          "it has %d bytes, too many for a max.request.size of %d"
              .formatted(message.sizeBytes(), largestBytes));
    }
    long framedBytes = (long) FRAMING_BYTES + message.sizeBytes();
    for (Header header : message.headers(writer)) {
      framedBytes += header.key().length() + header.value().length;
    }
    return framedBytes <= largestForTopic
        ? Optional.empty()
        : Optional.of(
            "it has %d bytes with its headers, and the topic's max.message.bytes is %d"
                .formatted(framedBytes, largestForTopic));
  }

  void send(Message message) {
    if (message.sizeBytes() + OVERHEAD_BYTES > largestBytes) {
      // The producer would report this at a later call, and not say which record it is.
      throw DeltagateException.failed(
          "%s: record %s has %d bytes, too many for one message"
              .formatted(subject, message.id(), message.sizeBytes()),
          "raise max.request.size under the sink's properties, and the topic's max.message.bytes");
    }
    if (!inTransaction) {
      producer.beginTransaction();
      inTransaction = true;
    }
    // A message that fails makes the commit fail.
    var unused =
        producer.send(
            new ProducerRecord<>(
                topic,
                message.partition(),
                message.key(),
                message.value(),
                message.headers(writer)),
            (sent, error) -> {
              if (error == null) {
                // The commit's marker takes one more offset.
                ends.merge(sent.partition(), sent.offset() + 2, Math::max);
              }
            });
  }

  /** Waits until the brokers have every message, without committing. */
  void flush() {
    producer.flush();
  }

  /** Commits what was sent, and returns where the partitions that it went to now end. */
  Map<Integer, Long> commit() {
    if (inTransaction) {
      producer.commitTransaction();
      inTransaction = false;
    }
    Map<Integer, Long> committed = Map.copyOf(ends);
    ends.clear();
    return committed;
  }

  void close() {
    try {
      producer.close(CLOSE_TIME);
    } catch (InterruptException e) {
      // The job has ended. The producer is closed all the same, and the thread stays interrupted.
    }
  }
}
