package dev.deltagate.savepoint;

import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Reason;
import java.io.FileNotFoundException;
import java.io.IOException;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.fs.Path;
import org.apache.flink.core.fs.UnsupportedFileSystemSchemeException;

/**
 * Tells a remote store that does not answer from state that is damaged. The first passes, and must
 * not make a user give up the state.
 */
final class StorageAccess {
  /** Calls to a file system. It parses nothing, so a failure says nothing of what a file holds. */
  interface Work<T> {
    T with(FileSystem files) throws IOException;
  }

  private StorageAccess() {}

  /** Throws an {@link IOException} only if the path is on this machine, or does not exist. */
  static <T> T attempt(Path path, Work<T> work) throws IOException {
    if (isLocal(path)) {
      return work.with(path.getFileSystem());
    }
    try {
      return work.with(path.getFileSystem());
    } catch (UnsupportedFileSystemSchemeException e) {
      throw DeltagateException.invalid(
          "there is no file system for " + path,
          "put its Flink plugin in a folder under FLINK_PLUGINS_DIR; \"savepoint inspect\" also needs --pipeline FILE");
    } catch (FileNotFoundException e) {
      throw e;
    } catch (IOException | RuntimeException e) {
      // The S3 plugins also throw their client's unchecked exceptions.
      DeltagateException failure =
          DeltagateException.failed(
              "cannot reach " + path + ": " + firstLine(e),
              "try again if the store is down; otherwise check its endpoint, bucket and credentials");
      failure.initCause(e);
      throw failure;
    }
  }

  static boolean isLocal(Path path) {
    String scheme = path.toUri().getScheme();
    return scheme == null || scheme.equals("file");
  }

  static String firstLine(Exception failure) {
    return Reason.of(failure).lines().findFirst().orElse("");
  }
}
