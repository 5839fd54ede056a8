package dev.deltagate.sink.kafka;

import dev.deltagate.problem.DeltagateException;
import dev.deltagate.sink.SinkQuery;
import java.io.IOException;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.ExecutionException;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.flink.api.connector.sink2.Committer;
import org.apache.flink.connector.kafka.sink.KafkaCommittable;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.TransactionDescription;
import org.apache.kafka.clients.admin.TransactionState;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.errors.InvalidPidMappingException;
import org.apache.kafka.common.errors.InvalidProducerEpochException;
import org.apache.kafka.common.errors.InvalidTxnStateException;
import org.apache.kafka.common.errors.ProducerFencedException;
import org.apache.kafka.common.errors.TransactionAbortableException;
import org.apache.kafka.common.errors.TransactionalIdNotFoundException;
import org.apache.kafka.common.errors.UnknownProducerIdException;
import org.jspecify.annotations.Nullable;

/**
 * Commits transactions in order, and none after one that is lost.
 *
 * <p>Kafka rejects the commit of a transaction that it aborted, and also a repeated commit once the
 * producer has moved on. So a rejected transaction counts as lost unless the coordinator or the
 * topic proves that it was committed. Because nothing is committed after a lost one, a topic that
 * has reached a position holds everything before it.
 */
final class TopicCommitter implements Committer<PendingCommit> {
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
  private boolean passedOverLoss;

  TopicCommitter(KafkaTopicSink sink, SinkQuery sinkQuery, Committer<KafkaCommittable> inner) {
    this.sink = sink;
    this.sinkQuery = sinkQuery;
    this.inner = inner;
  }

  @Override
  public void commit(Collection<CommitRequest<PendingCommit>> requests)
      throws IOException, InterruptedException {
    for (CommitRequest<PendingCommit> request : requests) {
      try {
        commit(request.getCommittable());
      } catch (ExecutionException | KafkaException e) {
        throw sink.brokers().outage(sink.subject(sinkQuery), e);
      }
    }
  }

  private void commit(PendingCommit pending)
      throws IOException, InterruptedException, ExecutionException {
    if (passedOverLoss && isLeftToWriter(pending)) {
      return;
    }
    Attempt attempt = new Attempt(pending.transaction());
    inner.commit(List.of(attempt));
    Throwable failure = attempt.failure;
    if (failure == null) {
      return;
    }
    if (REJECTIONS.stream().noneMatch(kind -> ExceptionUtils.indexOfType(failure, kind) >= 0)) {
      // The outcome is open. The restart commits again, from the checkpoint.
      throw sink.brokers().outage(sink.subject(sinkQuery), failure);
    }
    if (pending.content() instanceof PendingCommit.Progress || wasCommitted(pending)) {
      return;
    }
    if (pending.content() instanceof PendingCommit.Output output && !isLeftToWriter(pending)) {
      throw DeltagateException.refused(
          ("%s: Kafka will not commit the transaction that wrote up to %s, and the topic lacks its"
                  + " messages, as when it stays open for longer than transaction.timeout.ms")
              .formatted(sink.subject(sinkQuery), output.last().cursors()),
          sinkQuery.resendHint());
    }
    passedOverLoss = true;
  }

  /**
   * Whether the writer, and not this class, decides about a lost transaction. That is so if a
   * resend or a new topic makes up for it, or if only the writer's state says what it held. The
   * writer aborts what is left open.
   */
  private boolean isLeftToWriter(PendingCommit pending) {
    return pending.content() instanceof PendingCommit.Output output
        ? sinkQuery.resendCovers(output.last()) || !output.topic().equals(sink.topic())
        : pending.content() instanceof PendingCommit.Unknown;
  }

  private boolean wasCommitted(PendingCommit pending)
      throws ExecutionException, InterruptedException, IOException {
    return coordinatorRemembers(pending.transaction())
        || (pending.content() instanceof PendingCommit.Output output
            && output.topic().equals(sink.topic())
            && new TopicTail(sink, sinkQuery).holds(output.last()));
  }

  /**
   * A commit raises the producer's epoch by at most one. An abort and then another commit under the
   * same id raise it by at least two.
   */
  private boolean coordinatorRemembers(KafkaCommittable transaction)
      throws ExecutionException, InterruptedException {
    String id = transaction.getTransactionalId();
    try (Admin admin = sink.brokers().admin()) {
      TransactionDescription last = admin.describeTransactions(List.of(id)).description(id).get();
      int raised = last.producerEpoch() - transaction.getEpoch();
      return last.producerId() == transaction.getProducerId()
          && (raised == 0 || raised == 1)
          && (last.state() == TransactionState.PREPARE_COMMIT
              || last.state() == TransactionState.COMPLETE_COMMIT);
    } catch (ExecutionException e) {
      if (e.getCause() instanceof TransactionalIdNotFoundException) {
        return false;
      }
      throw e;
    }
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
