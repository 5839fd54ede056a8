package dev.deltagate.sink.kafka;

import dev.deltagate.sink.SinkQuery;
import java.io.IOException;
import java.util.Collection;
import java.util.List;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.flink.api.connector.sink2.Committer;
import org.apache.flink.connector.kafka.sink.KafkaCommittable;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.errors.InvalidPidMappingException;
import org.apache.kafka.common.errors.InvalidProducerEpochException;
import org.apache.kafka.common.errors.InvalidTxnStateException;
import org.apache.kafka.common.errors.ProducerFencedException;
import org.apache.kafka.common.errors.TransactionAbortableException;
import org.apache.kafka.common.errors.UnknownProducerIdException;
import org.jspecify.annotations.Nullable;

/**
 * Commits the transactions that a state of format 1 has pending, in order, and none after one that
 * Kafka rejects. That one was either lost or committed before, and only the topic can say which.
 */
final class Format1Committer implements Committer<KafkaCommittable> {
  /** The answers after which a transaction can never be committed. */
  private static final List<Class<? extends KafkaException>> REJECTIONS =
      List.of(
          ProducerFencedException.class,
          InvalidProducerEpochException.class,
          InvalidTxnStateException.class,
          InvalidPidMappingException.class,
          UnknownProducerIdException.class,
          TransactionAbortableException.class);

  private final KafkaTopicSink sink;
  private final SinkQuery sinkQuery;
  private final Committer<KafkaCommittable> inner;
  private boolean rejected;

  Format1Committer(KafkaTopicSink sink, SinkQuery sinkQuery, Committer<KafkaCommittable> inner) {
    this.sink = sink;
    this.sinkQuery = sinkQuery;
    this.inner = inner;
  }

  @Override
  public void commit(Collection<CommitRequest<KafkaCommittable>> requests)
      throws IOException, InterruptedException {
    for (CommitRequest<KafkaCommittable> request : requests) {
      rejected = rejected || !commit(request.getCommittable());
    }
  }

  /** Returns false if Kafka rejects the commit. */
  private boolean commit(KafkaCommittable transaction) throws IOException, InterruptedException {
    Attempt attempt = new Attempt(transaction);
    try {
      inner.commit(List.of(attempt));
    } catch (KafkaException e) {
      throw sink.brokers().outage(sink.subject(sinkQuery), e);
    }
    Throwable failure = attempt.failure;
    if (failure != null
        && REJECTIONS.stream().noneMatch(kind -> ExceptionUtils.indexOfType(failure, kind) >= 0)) {
      // The outcome is open. The restart commits again, from the checkpoint.
      throw sink.brokers().outage(sink.subject(sinkQuery), failure);
    }
    return failure == null;
  }

  @Override
  public void close() throws Exception {
    inner.close();
  }

  /** Keeps the failure that Flink's committer reports, which Flink would only log. */
  private static final class Attempt implements CommitRequest<KafkaCommittable> {
    private final KafkaCommittable transaction;
    private @Nullable Throwable failure;

    Attempt(KafkaCommittable transaction) {
      this.transaction = transaction;
    }

    @Override
    public KafkaCommittable getCommittable() {
      return transaction;
    }

    @Override
    public int getNumberOfRetries() {
      return 0;
    }

    @Override
    public void signalFailedWithKnownReason(Throwable reason) {
      failure = reason;
    }

    @Override
    public void signalFailedWithUnknownReason(Throwable reason) {
      failure = reason;
    }

    @Override
    public void retryLater() {
      failure = new IOException("a commit got no answer");
    }

    @Override
    public void updateAndRetryLater(KafkaCommittable updated) {
      retryLater();
    }

    @Override
    public void signalAlreadyCommitted() {}
  }
}
