package dev.deltagate.engine.result;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.deltagate.engine.EngineHarness;
import dev.deltagate.engine.ToyDatabase;
import dev.deltagate.engine.dataflow.ResendRequest;
import dev.deltagate.model.change.Change;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class ResendTest {
  private static final ResendRequest ASKED =
      new ResendRequest(5, Set.of("q"), Set.of("a"), Map.of());

  private final ToyDatabase source = new ToyDatabase("a", 100);
  private final EngineHarness rig =
      new EngineHarness(new Random(1), source).define("q", "SELECT id, v FROM a_keyed");

  @BeforeEach
  void deliverASnapshot() {
    source.put(1, 0, 10);
    source.stream.clear();
    source.load();
    rig.start().catchUp();
  }

  @Test
  void itWaitsForTheSourceAndComesOnceThroughCrashes() {
    rig.resend(ASKED).start().catchUp();
    assertThat(rig.summary("q")).hasSize(1);
    source.stream.add(new Change.Progress(source.lastCursor()));
    source.put(2, 0, 20);
    source.commit();
    rig.runWithFaults().start().catchUp();

    assertThat(rig.summary("q"))
        .containsExactly(
            "snapshot: enter [1, 10]", "resend: enter [1, 10]", "transaction: enter [2, 20]");
    assertThat(rig.deltas("q"))
        .extracting(delta -> delta.stamp().id().endsWith("~5"))
        .containsExactly(false, true, true);
  }

  @Test
  void oneThatARunNeverGotToComesInTheNextWithoutBeingAskedFor() {
    rig.resend(ASKED).start().catchUp();
    rig.resend(ResendRequest.NONE).start().catchUp();

    assertThat(rig.summary("q"))
        .containsExactly("snapshot: enter [1, 10]", "resend: enter [1, 10]");
  }

  @Test
  void cursorsFallOnlyIfEveryQueryIsResent() {
    rig.define("other", "SELECT id FROM a_keyed").start().catchUp();
    source.stream.addAll(List.of(new Change.Load(source.layouts(), 0), new Change.Loaded(50)));

    assertThatThrownBy(() -> rig.resend(ASKED).start().catchUp())
        .hasMessageContainingAll("its cursor fell", "--resend other --resend q");
    rig.resend(new ResendRequest(6, Set.of("q", "other"), Set.of("a"), Map.of())).start().catchUp();
    assertThat(rig.summary("other")).containsExactly("snapshot: enter [1]", "resend:");
  }
}
