package dev.deltagate.savepoint;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.deltagate.problem.DeltagateException;
import java.io.IOException;
import java.net.URI;
import java.util.Iterator;
import java.util.List;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.fs.FSDataInputStream;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.fs.FileSystemFactory;
import org.apache.flink.core.fs.Path;
import org.apache.flink.core.fs.local.LocalFileSystem;
import org.apache.flink.core.plugin.PluginManager;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class StorageAccessTest {
  /** A remote store that shows its files, and goes down when one is read. */
  private static final class Failing implements FileSystemFactory, PluginManager {
    @Override
    public String getScheme() {
      return "failing";
    }

    @Override
    public FileSystem create(URI uri) {
      return new LocalFileSystem() {
        @Override
        public FSDataInputStream open(Path file) throws IOException {
          throw new IOException("Connection reset");
        }
      };
    }

    @Override
    public <P> Iterator<P> load(Class<P> service) {
      return List.of(service.cast(this)).iterator();
    }
  }

  @AfterEach
  void forgetTheStore() {
    FileSystem.initialize(new Configuration(), null);
  }

  @Test
  void anOutageIsAFailureAndNotDamage() {
    FileSystem.initialize(new Configuration(), new Failing());
    String folder = StateFolder.locate("src/test/resources/format-1").getPath();

    assertThatThrownBy(() -> Savepoint.read(new Path("failing", null, folder)))
        .hasMessageContainingAll("cannot reach", "Connection reset")
        .isInstanceOfSatisfying(
            DeltagateException.class,
            failure -> assertThat(failure.kind()).isEqualTo(DeltagateException.Kind.FAILED));
  }
}
