import io.debezium.engine.ChangeEvent;
import io.debezium.engine.DebeziumEngine;
import io.debezium.engine.format.Json;
import java.io.FileOutputStream;
import java.io.FileReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.CountDownLatch;

/**
 * Runs Debezium's engine with the properties in one file, and appends its messages to another as
 * JSON Lines. It is compiled when it is launched, against a Debezium that the build cannot see.
 *
 * <p>The property {@code recorder.stops} lists where to restart the engine. At {@code text+2} it
 * saves the offset of the next message that holds the text, writes two more, and stops.
 */
public final class Recorder implements DebeziumEngine.ChangeConsumer<ChangeEvent<String, String>> {
  private final FileOutputStream out;
  private final String stopAt;
  private final CountDownLatch stopped = new CountDownLatch(1);
  private boolean reached;
  private int unsaved;

  private Recorder(FileOutputStream out, String stop) {
    this.out = out;
    this.stopAt = stop.replaceFirst("\\+\\d+$", "");
    this.unsaved = stopAt.equals(stop) ? 0 : Integer.parseInt(stop.substring(stopAt.length()));
  }

  public static void main(String[] arguments) throws Exception {
    Properties properties = new Properties();
    try (FileReader reader = new FileReader(arguments[0], StandardCharsets.UTF_8)) {
      properties.load(reader);
    }
    try (FileOutputStream out = new FileOutputStream(arguments[1], true)) {
      String stops = properties.getProperty("recorder.stops", "") + " never-in-any-message";
      for (String stop : stops.strip().split(" ")) {
        Recorder recorder = new Recorder(out, stop);
        try (DebeziumEngine<ChangeEvent<String, String>> engine =
            DebeziumEngine.create(Json.class)
                .using(properties)
                .notifying(recorder)
                .using(
                    (succeeded, reason, error) -> {
                      if (recorder.stopped.getCount() > 0) {
                        new IllegalStateException(reason, error).printStackTrace();
                        Runtime.getRuntime().halt(1);
                      }
                    })
                .build()) {
          new Thread(engine).start();
          recorder.stopped.await();
        }
      }
    }
  }

  @Override
  public void handleBatch(
      List<ChangeEvent<String, String>> messages,
      DebeziumEngine.RecordCommitter<ChangeEvent<String, String>> committer)
      throws InterruptedException {
    for (ChangeEvent<String, String> message : messages) {
      if (!reached) {
        reached = append(message).contains(stopAt);
        committer.markProcessed(message);
      } else if (unsaved > 0) {
        append(message);
        unsaved--;
      }
    }
    committer.markBatchFinished();
    if (reached && unsaved == 0) {
      stopped.countDown();
    }
  }

  private String append(ChangeEvent<String, String> message) {
    String line =
        "{\"topic\":\"%s\",\"key\":%s,\"value\":%s}\n"
            .formatted(message.destination(), message.key(), message.value());
    try {
      out.write(line.getBytes(StandardCharsets.UTF_8));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return line;
  }
}
