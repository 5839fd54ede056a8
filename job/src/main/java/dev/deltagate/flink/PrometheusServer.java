package dev.deltagate.flink;

import static java.util.Objects.requireNonNull;

import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Reason;
import io.prometheus.client.CollectorRegistry;
import io.prometheus.client.exporter.HTTPServer;
import java.io.IOException;
import java.lang.reflect.Field;
import java.net.InetSocketAddress;
import java.util.Iterator;
import org.apache.flink.metrics.prometheus.AbstractPrometheusReporter;
import org.apache.flink.metrics.reporter.MetricReporter;
import org.apache.flink.util.NetUtils;

/**
 * Serves the page of Flink's Prometheus reporter on a chosen address. Flink's own binds them all.
 */
final class PrometheusServer extends AbstractPrometheusReporter {
  private final InetSocketAddress address;
  private final HTTPServer server;

  private PrometheusServer(InetSocketAddress address) throws IOException {
    this.address = address;
    this.server = new HTTPServer(address, registryOf(this), true);
  }

  /** Listens on the first free one of {@code ports}: a number, a range or a list of them. */
  static MetricReporter start(String host, String ports) {
    IOException failure = null;
    for (Iterator<Integer> port = NetUtils.getPortRangeFromString(ports); port.hasNext(); ) {
      try {
        return new PrometheusServer(new InetSocketAddress(host, port.next()));
      } catch (IOException e) {
        failure = e;
      }
    }
    throw DeltagateException.invalid(
        "cannot serve metrics on "
            + host
            + ":"
            + ports
            + (failure == null ? "" : ": " + Reason.of(failure)),
        "set the reporter's port to a free one, and its host to an address of this machine");
  }

  /** Flink keeps the registry package-private, and offers no other way to read its metrics. */
  private static CollectorRegistry registryOf(AbstractPrometheusReporter reporter) {
    try {
      Field field = AbstractPrometheusReporter.class.getDeclaredField("registry");
      field.setAccessible(true);
      return (CollectorRegistry) requireNonNull(field.get(reporter));
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("this version of Flink keeps its metrics elsewhere", e);
    }
  }

  InetSocketAddress address() {
    return address;
  }

  @Override
  public void close() {
    server.stop();
    super.close();
  }
}
