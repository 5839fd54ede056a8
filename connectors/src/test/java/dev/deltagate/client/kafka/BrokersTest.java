package dev.deltagate.client.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.config.ConfigException;
import org.junit.jupiter.api.Test;

class BrokersTest {
  @Test
  void aBadSettingIsDefiniteAndANameThatDoesNotResolveIsAnOutage() {
    assertThat(Brokers.isDefinite(new KafkaException(new ConfigException("acks", "x")))).isTrue();
    assertThat(
            Brokers.isDefinite(
                new KafkaException(
                    new ConfigException(
                        "No resolvable bootstrap urls given in bootstrap.servers"))))
        .isFalse();
  }
}
