package dev.deltagate.client.postgres;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.deltagate.problem.DeltagateException;
import dev.deltagate.settings.Settings;
import dev.deltagate.source.Subscription;
import dev.deltagate.source.postgres.cdc.BatchSource;
import dev.deltagate.source.postgres.server.SourceOptions;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.commons.lang3.SerializationUtils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class EndpointTest {
  private static Endpoint endpoint(String url) {
    return Endpoint.from(Settings.of(Map.of("url", url)));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "postgres://a%40b:p%2Fw@db.example/my%20shop?sslmode=require | a@b | db.example:5432/my shop",
        "postgresql://app@[::1]:6543,other/shop?target_session_attrs=read-write | app | [::1]:6543,other:5432/shop",
        "postgresql:///?host=h&port=7&dbname=a+b&user=u&connect_timeout=3&keepalives=1 | u | h:7/a+b",
        "jdbc:postgresql://h:7/shop?user=a+b&password=x&ssl=true | a b | h:7/shop"
      })
  void readsBothKindsOfUrl(String url, String user, String address) {
    assertThat(endpoint(url).user()).isEqualTo(user);
    assertThat(endpoint(url)).hasToString(address);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "mysql://app:hunter2@h/shop",
        "postgresql://app:hunter2@h:99999/shop",
        "postgresql://app:hunter2%@h/shop",
        "postgresql://app:hunter2/x@h/shop",
        "postgresql://app:12/hunter2@h/shop",
        "postgresql://app:hunter2@h/shop?sslmod=require",
        "postgresql://app:hunter2@/shop?host=/var/run/postgresql",
        "jdbc:postgresql://app:hunter2@h/shop"
      })
  void aBadUrlIsRefusedWithoutRepeatingIt(String url) {
    assertThatThrownBy(() -> endpoint(url))
        .isInstanceOf(DeltagateException.class)
        .hasMessageStartingWith("url ")
        .hasMessageNotContaining("hunter2");
  }

  @Test
  void flinkCdcsKeysServeInPlaceOfAUrl() {
    Map<String, String> keys =
        Map.of("hostname", "h", "port", "7", "username", "u", "database-name", "d");

    assertThat(Endpoint.from(Settings.of(keys))).hasToString("h:7/d");
  }

  @Test
  void aSourceInAJobGraphHoldsNoPasswordFromAFile(@TempDir Path folder) throws IOException {
    Path url = Files.writeString(folder.resolve("url"), "postgresql://app:hunter2@h/shop\n");
    Path password = Files.writeString(folder.resolve("password"), "hunter3");
    Settings settings =
        Settings.of(Map.of("url-file", url.toString(), "password-file", password.toString()));

    byte[] graph =
        SerializationUtils.serialize(
            BatchSource.of(
                SourceOptions.from("p", "s", settings),
                new Subscription(List.of(), null, null, false, 1)));

    assertThat(new String(graph, StandardCharsets.ISO_8859_1))
        .contains(password.toString())
        .doesNotContain("hunter");
  }
}
