package dev.deltagate.flink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.Properties;
import org.junit.jupiter.api.Test;

class PrometheusFactoryTest {
  private static PrometheusServer start(Object ports) {
    Properties options = new Properties();
    options.put("port", ports);
    return (PrometheusServer) new PrometheusFactory().createMetricReporter(options);
  }

  @Test
  void itListensOnLoopbackAndPassesOverAPortThatIsTaken() throws IOException {
    try (ServerSocket taken = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      assertThatThrownBy(() -> start(taken.getLocalPort()))
          .hasMessageContaining("cannot serve metrics on 127.0.0.1:" + taken.getLocalPort());

      PrometheusServer server = start(taken.getLocalPort() + ",0");
      server.close();

      assertThat(server.address().getAddress().isLoopbackAddress()).isTrue();
    }
  }
}
