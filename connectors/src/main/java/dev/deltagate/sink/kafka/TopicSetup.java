package dev.deltagate.sink.kafka;

import dev.deltagate.problem.DeltagateException;
import dev.deltagate.sink.SinkQuery;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.CreateTopicsOptions;
import org.apache.kafka.clients.admin.DescribeTopicsOptions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.config.TopicConfig;
import org.apache.kafka.common.errors.AuthorizationException;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.apache.kafka.common.errors.TransactionalIdAuthorizationException;
import org.apache.kafka.common.errors.TransactionalIdNotFoundException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;

/** What the sink needs of the cluster: its topic, permissions and limits. */
record TopicSetup(KafkaTopicSink sink, Admin admin) {

  void createIfMissing() throws ExecutionException, InterruptedException {
    if (describe().isEmpty()) {
      create(new CreateTopicsOptions());
    }
  }

  /** Changes nothing. */
  void requireWritableTopic() throws ExecutionException, InterruptedException {
    Optional<TopicDescription> topic = describe();
    if (topic.isEmpty()) {
      create(new CreateTopicsOptions().validateOnly(true));
      return;
    }
    Set<AclOperation> allowed = topic.get().authorizedOperations();
    if (allowed != null && !allowed.containsAll(List.of(AclOperation.READ, AclOperation.WRITE))) {
      throw new TopicAuthorizationException(Set.of(sink.topic()));
    }
  }

  /** Write implies Describe, which is all that can be tried without fencing a running job. */
  void requireTransactions(SinkQuery sinkQuery) throws ExecutionException, InterruptedException {
    String prefix = sink.transactionPrefix(sinkQuery);
    try {
      admin.describeTransactions(List.of(prefix)).all().get();
    } catch (ExecutionException e) {
      if (e.getCause() instanceof TransactionalIdAuthorizationException) {
        throw DeltagateException.invalid(
            "the Kafka user may not use the transactional ids that start with " + prefix,
            "allow it Write on the transactional ids with the prefix deltagate-"
                + sinkQuery.pipeline());
      }
      if (!(e.getCause() instanceof TransactionalIdNotFoundException)) {
        throw e;
      }
    }
  }

  void requireTimeout(int timeoutMillis) throws ExecutionException, InterruptedException {
    for (Node broker : admin.describeCluster().nodes().get()) {
      Optional<Long> most =
          setting(ConfigResource.Type.BROKER, broker.idString(), "transaction.max.timeout.ms");
      if (most.isPresent() && most.get() < timeoutMillis) {
        throw DeltagateException.invalid(
            "transaction.timeout.ms is %d, and the brokers' transaction.max.timeout.ms is %d"
                .formatted(timeoutMillis, most.get()),
            "set transaction.timeout.ms to %d under the sink's properties".formatted(most.get()));
      }
    }
  }

  /** The topic's limit on a batch of messages, if the user may see it. */
  Optional<Long> largestBatchBytes() throws ExecutionException, InterruptedException {
    return setting(ConfigResource.Type.TOPIC, sink.topic(), TopicConfig.MAX_MESSAGE_BYTES_CONFIG);
  }

  private Optional<Long> setting(ConfigResource.Type type, String name, String key)
      throws ExecutionException, InterruptedException {
    ConfigResource resource = new ConfigResource(type, name);
    try {
      return Optional.ofNullable(admin.describeConfigs(List.of(resource)).all().get().get(resource))
          .map(config -> config.get(key))
          .map(ConfigEntry::value)
          .map(Long::parseLong);
    } catch (ExecutionException e) {
      // A topic that was just created may not have reached this broker.
      if (e.getCause() instanceof AuthorizationException
          || e.getCause() instanceof UnknownTopicOrPartitionException) {
        return Optional.empty();
      }
      throw e;
    }
  }

  private Optional<TopicDescription> describe() throws ExecutionException, InterruptedException {
    DescribeTopicsOptions options = new DescribeTopicsOptions().includeAuthorizedOperations(true);
    try {
      return admin
          .describeTopics(List.of(sink.topic()), options)
          .allTopicNames()
          .get()
          .values()
          .stream()
          .findAny();
    } catch (ExecutionException e) {
      if (e.getCause() instanceof UnknownTopicOrPartitionException) {
        return Optional.empty();
      }
      throw e;
    }
  }

  private void create(CreateTopicsOptions options) throws ExecutionException, InterruptedException {
    NewTopic topic = new NewTopic(sink.topic(), Optional.empty(), Optional.empty());
    if (sink.format() == KafkaTopicSink.Format.UPSERT) {
      topic.configs(Map.of(TopicConfig.CLEANUP_POLICY_CONFIG, TopicConfig.CLEANUP_POLICY_COMPACT));
    }
    admin.createTopics(List.of(topic), options).all().get();
  }
}
