package dev.deltagate.serve;

import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Reason;
import dev.deltagate.serve.console.Overview;
import dev.deltagate.serve.console.RunStatus;
import dev.deltagate.serve.copy.Copies;
import dev.deltagate.serve.copy.Subscriptions;
import dev.deltagate.serve.http.Clients;
import dev.deltagate.serve.http.HttpError;
import dev.deltagate.serve.http.Site;
import dev.deltagate.serve.spec.ServeSettings;
import dev.deltagate.serve.spec.ServeSpec;
import java.net.URI;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.flink.util.concurrent.ExecutorThreadFactory;
import org.eclipse.jetty.http.HttpStatus;
import org.eclipse.jetty.http.UriCompliance;
import org.eclipse.jetty.server.HttpConfiguration;
import org.eclipse.jetty.server.HttpConnectionFactory;
import org.eclipse.jetty.server.NetworkConnectionLimit;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.util.Callback;
import org.eclipse.jetty.util.thread.QueuedThreadPool;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A pipeline's HTTP server. It lives while something holds it: the operator with the copies, and in
 * an embedded run the run itself, so that clients stay connected through reloads and restarts.
 */
public final class ResultServer {
  private static final int THREADS = 16;
  private static final int REQUEST_HEAD_BYTES = 16 << 10;
  private static final int RESPONSE_HEAD_BYTES = 128 << 10;

  /** Connections beyond the clients' own, so that the next ones can be told why they must wait. */
  private static final int SPARE_CONNECTIONS = 500;

  private static final Duration STALL = Duration.ofSeconds(30);
  private static final Duration TICK = Duration.ofMillis(50);
  private static final Logger LOG = LoggerFactory.getLogger(ResultServer.class);
  private static final Map<Key, ResultServer> RUNNING = new HashMap<>();

  private record Key(String owner, String host, int port) {}

  private final Key key;
  private final Server jetty;
  private final ServerConnector connector;
  private final NetworkConnectionLimit connections;
  private final Clients clients;
  private final Overview overview;
  private final ScheduledExecutorService timer =
      Executors.newScheduledThreadPool(2, new ExecutorThreadFactory("deltagate-serve-timer"));
  private int holders;

  private ResultServer(Key key, Site site) {
    this.key = key;
    QueuedThreadPool threads = new QueuedThreadPool(THREADS, 4);
    threads.setName("deltagate-serve");
    threads.setDaemon(true);
    threads.setReservedThreads(0);
    this.jetty = new Server(threads);
    this.clients = new Clients(threads, site);
    this.overview = new Overview(clients);
    HttpConfiguration http = new HttpConfiguration();
    http.setSendServerVersion(false);
    http.setRequestHeaderSize(REQUEST_HEAD_BYTES);
    http.setMaxResponseHeaderSize(RESPONSE_HEAD_BYTES);
    // A query's name may hold a slash or a percent sign. No path ever names a file on disk.
    http.setUriCompliance(UriCompliance.UNSAFE);
    this.connector = new ServerConnector(jetty, 1, 1, new HttpConnectionFactory(http));
    connector.setHost(key.host);
    connector.setPort(key.port);
    connector.setIdleTimeout(STALL.toMillis());
    connector.setAcceptQueueSize(1024);
    this.connections = new NetworkConnectionLimit(SPARE_CONNECTIONS, connector);
    jetty.addConnector(connector);
    jetty.addBean(connections);
    jetty.setHandler(new Routes(clients, overview));
    jetty.setErrorHandler(this::sendError);
  }

  /** Jetty's own errors, as for a request that is too long, or one that waits when it stops. */
  private boolean sendError(Request request, Response response, Callback callback) {
    int status = response.getStatus();
    String hint =
        HttpStatus.isClientError(status)
            ? "send a GET whose line and headers take at most 16 KB"
            : "the run's log has more; please report this";
    HttpError error =
        jetty.isRunning()
            ? new HttpError(status, HttpStatus.getMessage(status), hint)
            : HttpError.restarting();
    error.send(response, callback);
    return true;
  }

  /** Starts the pipeline's server unless it runs, and has it serve this job's queries. */
  public static synchronized ResultServer hold(ServeSpec spec) {
    Key key = new Key(spec.owner(), spec.settings().host(), spec.settings().port());
    ResultServer server = RUNNING.get(key);
    if (server == null) {
      server = new ResultServer(key, new Site(spec));
      server.start();
      RUNNING.put(key, server);
    } else if (!server.clients.site().spec().run().equals(spec.run())) {
      server.clients.replaceSite(new Site(spec));
    }
    server.connections.setMaxNetworkConnectionCount(
        spec.settings().maxClients() + SPARE_CONNECTIONS);
    server.holders++;
    return server;
  }

  private void start() {
    try {
      jetty.start();
    } catch (Exception e) {
      stop();
      throw DeltagateException.invalid(
          "cannot serve on "
              + key.host
              + ", port "
              + key.port
              + ": "
              + Reason.of(ExceptionUtils.getRootCause(e)),
          "give a free port with --serve PORT or serve.port, and an address of this machine as serve.host");
    }
    repeat(clients::tick, TICK);
    repeat(overview::sample, Overview.SAMPLE_INTERVAL);
  }

  private void repeat(Runnable task, Duration interval) {
    var unused =
        timer.scheduleWithFixedDelay(
            () -> {
              try {
                task.run();
              } catch (RuntimeException e) {
                LOG.warn("A periodic task of the server failed", e);
              }
            },
            interval.toMillis(),
            interval.toMillis(),
            TimeUnit.MILLISECONDS);
  }

  /** Where a client on this machine finds it. */
  public URI address() {
    return key.host.matches("0\\.0\\.0\\.0|\\[?::]?")
        ? ServeSettings.address("127.0.0.1", connector.getLocalPort())
        : ServeSettings.address(key.host, connector.getLocalPort());
  }

  public Subscriptions subscriptions() {
    return clients.subscriptions();
  }

  public void watch(Supplier<RunStatus> status) {
    overview.watch(status);
  }

  /** Serves these copies until the result is run. */
  public Runnable attach(Copies copies) {
    Site site = clients.site();
    site.attach(copies);
    clients.wakeAll();
    return () -> site.detach(copies);
  }

  /** The last holder stops it. */
  public void release() {
    synchronized (ResultServer.class) {
      if (--holders == 0) {
        RUNNING.remove(key);
        stop();
      }
    }
  }

  private void stop() {
    timer.shutdownNow();
    // Flink interrupts a task that it cancels, and Jetty would then leave its threads running.
    boolean interrupted = Thread.interrupted();
    try {
      jetty.stop();
    } catch (Exception e) {
      LOG.warn("The server did not stop cleanly", e);
    }
    clients.close();
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }
}
