package dev.deltagate.engine.mirror;

import static org.assertj.core.api.Assertions.assertThat;

import dev.deltagate.engine.EngineHarness;
import dev.deltagate.engine.ToyDatabase;
import dev.deltagate.model.change.Change;
import dev.deltagate.model.delta.Cause;
import dev.deltagate.model.delta.Delta;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RewriteAuditTest {
  @ParameterizedTest
  @CsvSource({"true, false, TRANSACTION", "true, true, RESYNC", "false, false, RESYNC"})
  void onlyAWideningAndAnUnbrokenLoadVouchForRowsThatWereWrittenSince(
      boolean widened, boolean resumed, Cause expected) {
    ToyDatabase source = new ToyDatabase("a", 0);
    source.load();
    source.put(1, 1, 1);
    source.put(2, 2, 2);
    source.commit();
    source.stream.add(new Change.Rewritten(source.keyed.name().id(), List.of(2), widened));
    source.put(1, 1, 5);
    source.commit();
    source.load();
    if (resumed) {
      source.stream.add(source.stream.size() - 1, new Change.Resumed(2, 2));
    }

    EngineHarness rig = new EngineHarness(new Random(1), source);
    rig.define("q", "SELECT id, v FROM a_keyed").start().runWithFaults();

    assertThat(
            rig.deltas("q").stream()
                .filter(Delta.Part.class::isInstance)
                .map(delta -> ((Delta.Part) delta).cause()))
        .startsWith(Cause.SNAPSHOT, Cause.TRANSACTION, expected);
  }
}
