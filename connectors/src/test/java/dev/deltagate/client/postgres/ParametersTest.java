package dev.deltagate.client.postgres;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.deltagate.sandbox.LocalPostgres;
import dev.deltagate.settings.Settings;
import dev.deltagate.source.postgres.protocol.ReplicationConnection;
import dev.deltagate.testing.Certificates;
import dev.deltagate.testing.TestDatabase;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Map;
import java.util.Properties;
import jdk.net.ExtendedSocketOptions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ParametersTest {
  private static String ask(String url, String sql) throws SQLException {
    try (Connection connection = Endpoint.of(url).connect()) {
      return Sql.text(connection, sql);
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "tcp_user_timeout=5000",
        "client_encoding=LATIN1",
        "replication=database",
        "sslcrl=revoked.pem",
        "ssl_min_protocol_version=TLSv1.3",
        "require_auth=scram-sha-256",
        "keepalives_idle=soon",
        "hostaddr=127.0.0.1,127.0.0.2",
        "service=no_such_service",
        "sslrootcert=system&sslmode=prefer"
      })
  void whatCannotBeHonouredIsRefusedByName(String parameter) {
    Settings settings = Settings.of(Map.of("url", "postgresql://a:hunter2@h/d?" + parameter));

    assertThatThrownBy(() -> Endpoint.from(settings))
        .hasMessageContaining(parameter.substring(0, parameter.indexOf('=')))
        .hasMessageNotContaining("hunter2");
  }

  @Test
  void aRootCertificateIsVerifiedInEveryModeThatEncrypts(@TempDir Path folder) throws Exception {
    Path other = folder.resolve("other.crt");
    Certificates.writeForLoopback(other, folder.resolve("other.key"));
    try (LocalPostgres server = LocalPostgres.start()) {
      Path data = server.dataDirectory();
      Path right = data.resolve("server.crt");
      Certificates.writeForLoopback(right, data.resolve("server.key"));
      Files.setOwner(data.resolve("server.key"), Files.getOwner(data));
      Files.writeString(data.resolve("pg_hba.conf"), "hostssl all all 127.0.0.1/32 trust\n");
      Files.writeString(data.resolve("postgresql.auto.conf"), "ssl = on\n");
      server.restart();
      String encrypted = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()";

      for (String mode : new String[] {"require", "prefer", "allow"}) {
        String url = server.url("postgres") + "?sslmode=" + mode;
        assertThat(ask(url, encrypted)).isEqualTo("t");
        assertThat(ask(url + "&sslrootcert=" + right, encrypted)).isEqualTo("t");
        assertThatThrownBy(() -> ask(url + "&sslrootcert=" + other, encrypted))
            .isInstanceOf(SQLException.class);
      }
      String named =
          server.url("postgres").replace("127.0.0.1", "localhost")
              + "?hostaddr=127.0.0.1&sslrootcert="
              + right;
      assertThat(ask(named + "&sslmode=require", encrypted)).isEqualTo("t");
      assertThatThrownBy(() -> ask(named + "&sslmode=verify-full", encrypted))
          .hasMessageContaining("hostname localhost could not be verified");
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"postgresql://?", "jdbc:postgresql://?"})
  void aServiceComesAfterTheUrlAndBeforeTheEnvironment(String start, @TempDir Path folder)
      throws Exception {
    Path file =
        Files.writeString(
            folder.resolve("services"),
            "[a]\nhost=wrong\n[shop]\n# note\nhost=h\nport=7\nuser=u\ndbname=d\nconnect_timeout=3\n");

    assertThat(
            Endpoint.of(start + "service=shop&user=me")
                .address(Map.of("PGSERVICEFILE", file.toString(), "PGPORT", "8")))
        .isEqualTo(
            Map.of(
                "PGHOST",
                "h",
                "PGPORT",
                "7",
                "PGDBNAME",
                "d",
                "user",
                "me",
                "connectTimeout",
                "3"));
  }

  @Test
  void keepaliveTimesReachTheSocket() throws Exception {
    LocalPostgres server = TestDatabase.sharedServer();
    String url =
        server.url("postgres")
            + "?keepalives_idle=31&keepalives_interval=7&keepalives_count=4"
            + "&fallback_application_name=spare&client_encoding=UTF8";
    Properties properties = new Properties();
    properties.putAll(Endpoint.of(url).address(Map.of()));

    assertThat(properties).containsEntry("socketFactory", ConfiguredSocket.Factory.class.getName());
    try (Socket socket = new ConfiguredSocket.Factory(properties).createSocket()) {
      socket.connect(new InetSocketAddress(InetAddress.getLoopbackAddress(), server.port()));
      assertThat(socket.getOption(ExtendedSocketOptions.TCP_KEEPIDLE)).isEqualTo(31);
      assertThat(socket.getOption(ExtendedSocketOptions.TCP_KEEPINTERVAL)).isEqualTo(7);
      assertThat(socket.getOption(ExtendedSocketOptions.TCP_KEEPCOUNT)).isEqualTo(4);
    }
    assertThat(ask(url, "SHOW application_name")).isEqualTo("spare");
    try (ReplicationConnection replication = ReplicationConnection.open(Endpoint.of(url))) {
      assertThat(replication.identifySystem().timeline()).isOne();
    }
  }

  @Test
  void connectTimeoutCoversAServerThatNeverAnswersAndNoQuery() throws Exception {
    try (ServerSocket silent = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      String url = "postgresql://127.0.0.1:" + silent.getLocalPort() + "/d?sslmode=disable";

      assertThatThrownBy(() -> ask(url + "&connect_timeout=1", "SELECT 1"))
          .hasRootCauseInstanceOf(SocketTimeoutException.class);
    }
    String url = TestDatabase.sharedServer().url("postgres") + "?connect_timeout=9";
    try (Connection connection = Endpoint.of(url).connect()) {
      assertThat(connection.getNetworkTimeout()).isZero();
    }
  }
}
