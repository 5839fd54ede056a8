package dev.deltagate.sink.rows;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.deltagate.model.delta.Delta;
import dev.deltagate.sandbox.LocalServer;
import dev.deltagate.sandbox.Ports;
import dev.deltagate.testing.Certificates;
import dev.deltagate.testing.Project;
import dev.deltagate.testing.Servers;
import dev.deltagate.testing.SinkFeed;
import dev.deltagate.testing.Transcript;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import redis.clients.jedis.BuilderFactory;

abstract class RedisCase extends RowStoreCase {
  @Override
  abstract ValkeyServer store();

  @Test
  void aResendLeavesOtherKeysAloneAndABatchShowsWhole() throws Exception {
    feed.send(feed.snapshot("a", doc(1)));
    store().run("SET", name + ":a:comments", "{}");
    feed.send(feed.resend("b", doc(1)));
    Delta.Part large = feed.change(manyRows(4));
    feed.write(SinkFeed.part(large, 0, 4));
    assertThat(store().rows(name)).containsExactly("{doc={n=1}, id=\"b\"}", "{}");
    feed.send(SinkFeed.part(large, 4, 5));
    assertThat(store().rows(name)).hasSize(7);
  }

  @Test
  void aRowMovesWhenAColumnOfItsKeyChanges() throws Exception {
    feed = new SinkFeed(folder, yaml("key: '" + name + ":{id}:{doc}'"));
    feed.send(feed.snapshot("a:1", "2", "a", "1.50"), feed.change("a", "3"));
    assertThat(store().call(BuilderFactory.STRING_LIST, "KEYS", name + ":*"))
        .containsExactlyInAnyOrder(name + ":a\\:1:2", name + ":a:3");
  }

  private SinkFeed keyedBy(String columns, String query) {
    return new SinkFeed(folder, yaml("key: '" + name + ":" + columns + "'"), query);
  }

  @Test
  void templatesThatMakeTheSameKeysAreOneDestination() throws Exception {
    Delta.Part snapshot = feed.snapshot("a", "1");
    for (String columns : List.of("{id}:{doc}", "{doc}:{id}", "{id}:{doc}")) {
      try (SinkFeed edited = keyedBy(columns, "q")) {
        edited.send(snapshot);
      }
      assertThat(store().call(BuilderFactory.STRING_LIST, "KEYS", name + ":*"))
          .containsExactly(name + ":" + columns.replace("{id}", "a").replace("{doc}", "1"));
    }

    try (SinkFeed rival = keyedBy("{doc}:{id}", "rival")) {
      assertRefused(() -> rival.send(rival.snapshot("b", "2")), "is written by p/q");
    }
  }

  @Test
  void aStreamThatFellBackIsRefusedUntilAResend() throws Exception {
    feed =
        new SinkFeed(
            folder, "{type: valkey, url: '%s', stream: %s}".formatted(store().url(), name));
    feed.check();
    Delta.Part snapshot = feed.snapshot("a", doc(1));
    feed.send(snapshot);
    feed.forgetState();
    feed.send(snapshot, feed.change("a", doc(2)));
    assertThat(new Transcript(store().records(name)).causes())
        .containsExactly("snapshot", "transaction");

    store().process.crash();
    store().process.resume();
    Delta.Part change = feed.change("b", doc(3));
    assertThatThrownBy(() -> feed.send(change)).isInstanceOf(IOException.class);
    feed.close();
    assertRefused(() -> feed.send(change), "has lost data");
    feed.send(feed.resend("a", doc(2), "b", doc(3)));
    assertThat(new Transcript(store().records(name)).rows()).isEqualTo(feed.result());
  }

  @Test
  void checkFindsWhatWouldLoseOrRefuseWrites() {
    assertThatThrownBy(new SinkFeed(folder, yaml("password: wrong"))::check)
        .hasMessageContaining("WRONGPASS");
    store().run("ACL", "SETUSER", "reader", "on", ">word", "~*", "+@all", "-@write");
    assertThatThrownBy(new SinkFeed(folder, yaml("username: reader\npassword: word"))::check)
        .hasMessageContaining("NOPERM");
    store().run("CONFIG", "SET", "maxmemory", "1gb", "maxmemory-policy", "allkeys-lru");
    try {
      assertThatThrownBy(feed::check).hasMessageContaining("allkeys-lru");
    } finally {
      store().run("CONFIG", "SET", "maxmemory", "0");
    }
    feed.check();
    assertThat(store().call(BuilderFactory.STRING_LIST, "KEYS", "*" + name + ":*")).isEmpty();
    assertThat(feed.sink().identity()).doesNotContain(ValkeyServer.PASSWORD);
  }

  @Test
  void aClusterNeedsAHashTagAndAnyNodeLeadsToIt() throws Exception {
    int bus = Ports.reserve();
    try (LocalServer owner = node(bus);
        LocalServer other = node(Ports.reserve())) {
      ValkeyServer.call(
          owner.port(), BuilderFactory.STRING, "CLUSTER", "ADDSLOTSRANGE", "0", "16383");
      ValkeyServer.call(
          other.port(),
          BuilderFactory.STRING,
          "CLUSTER",
          "MEET",
          "127.0.0.1",
          "" + owner.port(),
          "" + bus);
      Project.awaitThat(
          () ->
              Stream.of(owner, other)
                  .allMatch(
                      node ->
                          ValkeyServer.call(node.port(), BuilderFactory.STRING, "CLUSTER", "INFO")
                              .contains("state:ok")));
      String url =
          "url: redis://127.0.0.1:%d\npassword: %s\n"
              .formatted(other.port(), ValkeyServer.PASSWORD);
      assertThatThrownBy(new SinkFeed(folder, yaml(url))::check).hasMessageContaining("hash tag");

      feed = new SinkFeed(folder, yaml(url + "key: '{{t}}:{id}'"));
      feed.send(feed.snapshot("a", doc(1), "b", doc(1)));
      feed.send(feed.resend("b", doc(2), "c", doc(2)));
      assertThat(ValkeyServer.call(owner.port(), BuilderFactory.STRING_LIST, "KEYS", "{t}:*"))
          .containsExactlyInAnyOrder("{t}:b", "{t}:c");
      try (SinkFeed stream = new SinkFeed(folder, "type: redis\nstream: s\n" + url)) {
        stream.send(stream.snapshot("a", doc(1)));
      }
      assertThat(ValkeyServer.call(owner.port(), BuilderFactory.LONG, "XLEN", "s")).isEqualTo(2);
    }
  }

  private static LocalServer node(int bus) throws IOException {
    return LocalServer.redis(
        ValkeyServer.program(),
        false,
        "--cluster-enabled",
        "yes",
        "--cluster-port",
        "" + bus,
        "--requirepass",
        ValkeyServer.PASSWORD);
  }

  @Test
  void tlsVerifiesTheCertificateAndTheHostOfEachKindOfServer() throws Exception {
    String certificate = folder.resolve("server.pem").toString();
    String key = folder.resolve("key.pem").toString();
    Certificates.writeForLoopback(Path.of(certificate), Path.of(key));
    try (LocalServer redis =
            LocalServer.redis(
                ValkeyServer.program(),
                true,
                "--tls-cert-file",
                certificate,
                "--tls-key-file",
                key,
                "--tls-auth-clients",
                "no");
        LocalServer search =
            LocalServer.meilisearch(
                Servers.program("meilisearch"),
                "--ssl-cert-path=" + certificate,
                "--ssl-key-path=" + key)) {
      for (String sink :
          List.of(
              "type: redis\nkey: 'k{id}'\nurl: rediss://127.0.0.1:" + redis.port(),
              "type: meilisearch\nindex: k\nurl: https://127.0.0.1:" + search.port())) {
        String trusting = sink + "\nca-file: server.pem";
        new SinkFeed(folder, trusting).check();
        assertThatThrownBy(new SinkFeed(folder, sink)::check)
            .hasMessageContaining("is not trusted");
        assertThatThrownBy(new SinkFeed(folder, trusting.replace("127.0.0.1", "localhost"))::check)
            .hasMessageContaining("is not trusted");
      }
    }
  }
}
