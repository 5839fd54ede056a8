package dev.deltagate.run;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;

class CheckpointPacerTest {
  private final List<CompletableFuture<Boolean>> taken = new ArrayList<>();
  private final AtomicBoolean active = new AtomicBoolean();
  private final CheckpointPacer pacer =
      new CheckpointPacer(
          () -> {
            taken.add(new CompletableFuture<>());
            return taken.get(taken.size() - 1);
          },
          () -> active.getAndSet(false));

  @Test
  void allWorkIsFollowedByACheckpointThatCompletesAndNothingElseIs() {
    pacer.tick();
    assertThat(taken).as("while idle").isEmpty();

    active.set(true);
    pacer.tick();
    active.set(true);
    pacer.tick();
    assertThat(taken).as("while one is under way").hasSize(1);

    taken.get(0).complete(true);
    pacer.tick();
    assertThat(taken).as("for the work that came during the first").hasSize(2);

    taken.get(1).complete(false);
    pacer.tick();
    assertThat(taken).as("in place of one that failed").hasSize(3);

    taken.get(2).complete(true);
    pacer.tick();
    assertThat(taken).as("when idle again").hasSize(3);
  }
}
