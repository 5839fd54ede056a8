package dev.deltagate.flink;

import java.util.Properties;
import org.apache.flink.metrics.reporter.MetricReporter;
import org.apache.flink.metrics.reporter.MetricReporterFactory;

/**
 * Makes a Prometheus reporter that listens on one address, loopback by default. Pipeline files name
 * this class. Flink loads every factory, so this one must load without the optional Prometheus jar.
 */
public final class PrometheusFactory implements MetricReporterFactory {
  @Override
  public MetricReporter createMetricReporter(Properties properties) {
    return PrometheusServer.start(
        option(properties, "host", "127.0.0.1"), option(properties, "port", "9249"));
  }

  /** Flink may store a number as such, which {@link Properties#getProperty} would not find. */
  private static String option(Properties properties, String name, String otherwise) {
    return properties.getOrDefault(name, otherwise).toString();
  }
}
