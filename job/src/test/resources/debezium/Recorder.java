import io.debezium.engine.ChangeEvent;
import io.debezium.engine.DebeziumEngine;
import io.debezium.engine.format.Json;
import java.io.FileOutputStream;
import java.io.FileReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.Properties;

/**
 * Runs Debezium's engine with the properties in one file, and appends its messages to another as
 * JSON Lines. It is compiled when it is launched, against a Debezium that the build cannot see.
 */
public final class Recorder {
  public static void main(String[] arguments) throws IOException {
    Properties properties = new Properties();
    try (FileReader reader = new FileReader(arguments[0], StandardCharsets.UTF_8)) {
      properties.load(reader);
    }
    try (FileOutputStream out = new FileOutputStream(arguments[1], true)) {
      DebeziumEngine.create(Json.class)
          .using(properties)
          .notifying(message -> append(message, out))
          .using(
              (succeeded, reason, error) -> {
                if (error != null) {
                  error.printStackTrace();
                }
                Runtime.getRuntime().halt(1);
              })
          .build()
          .run();
    }
  }

  private static void append(ChangeEvent<String, String> message, FileOutputStream out) {
    String line =
        "{\"topic\":\"%s\",\"key\":%s,\"value\":%s}\n"
            .formatted(message.destination(), message.key(), message.value());
    try {
      out.write(line.getBytes(StandardCharsets.UTF_8));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
