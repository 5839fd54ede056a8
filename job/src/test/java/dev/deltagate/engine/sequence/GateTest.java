package dev.deltagate.engine.sequence;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.deltagate.engine.EngineHarness;
import dev.deltagate.engine.ToyDatabase;
import dev.deltagate.model.change.Change;
import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.model.cursor.Transaction;
import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.Value;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The known ways to get a gate wrong. */
class GateTest {
  private static final String ROWS = "SELECT id, v FROM a_keyed WHERE k = 1";
  private static final String JOINED =
      "SELECT x.id, x.v, y.v AS w FROM a_keyed x JOIN b_keyed y ON x.id = y.id";

  private final ToyDatabase a = new ToyDatabase("a", 1000);
  private final ToyDatabase b = new ToyDatabase("b", 5000);

  @BeforeEach
  void load() {
    for (ToyDatabase source : List.of(a, b)) {
      source.put(1, 1, 10);
      source.stream.clear();
      source.load();
    }
  }

  private static long commit(ToyDatabase source, long id, long k, long v) {
    source.put(id, k, v);
    return source.commit();
  }

  @Test
  void historyAndNewsInOnePhysicalBatchAreToldApart() {
    long cursor = commit(a, 1, 1, 11);
    commit(a, 1, 1, 12);
    a.delete(1);
    a.commit();
    EngineHarness rig =
        new EngineHarness(new Random(1), a)
            .define("q", ROWS)
            .startAfter(Cursors.of("a", cursor))
            .start()
            .catchUp();
    assertThat(rig.summary("q"))
        .containsExactly("transaction: update [1, 11] to [1, 12]", "transaction: exit [1, 12]");
  }

  @Test
  void opensWhenTheTransactionsAtAndPastTheCursorChangeNothingVisible() {
    long cursor = commit(a, 2, 0, 0);
    commit(a, 3, 0, 0);
    commit(a, 4, 1, 40);
    EngineHarness rig =
        new EngineHarness(new Random(1), a)
            .define("q", ROWS)
            .startAfter(Cursors.of("a", cursor))
            .start()
            .catchUp();
    assertThat(rig.summary("q")).containsExactly("transaction: enter [4, 40]");
  }

  @Test
  void oneSourcesCursorDoesNotOpenAnothersGate() {
    long inA = commit(a, 1, 1, 11);
    commit(a, 1, 1, 12);
    long inB = commit(b, 1, 1, 21);
    EngineHarness rig =
        new EngineHarness(new Random(1), a, b)
            .define("q", JOINED)
            .startAfter(Cursors.of("a", inA).with("b", inB))
            .start();
    rig.send(a, Integer.MAX_VALUE);
    rig.send(b, 3);
    rig.machine().settle();
    assertThat(rig.summary("q")).as("before b has caught up").isEmpty();
    assertThat(rig.catchUp().summary("q"))
        .containsExactly("transaction: update [1, 11, 21] to [1, 12, 21]");
  }

  @Test
  void aSourceWithoutACursorIsLiveFromTheStart() {
    long inA = commit(a, 1, 1, 11);
    commit(b, 1, 1, 21);
    EngineHarness rig =
        new EngineHarness(new Random(1), a, b)
            .define("q", JOINED)
            .define("gated", ROWS)
            .startAfter(Cursors.of("a", inA))
            .start()
            .catchUp();
    assertThat(rig.summary("q"))
        .containsExactly(
            "snapshot: enter [1, 11, 10]", "transaction: update [1, 11, 10] to [1, 11, 21]");
    assertThat(rig.summary("gated")).isEmpty();
  }

  @Test
  void anIdleSourceHoldsNobodyUp() {
    EngineHarness rig =
        new EngineHarness(new Random(1), a, b).define("q", JOINED).start().catchUp();
    long cursor = commit(a, 1, 1, 11);
    List<Delta> deltas = rig.catchUp().deltas("q");
    assertThat(deltas.get(0).stamp().source()).isNull();
    assertThat(deltas.get(0).stamp().cursor()).isEmpty();
    assertThat(deltas.get(1).stamp().source()).isEqualTo("a");
    assertThat(deltas.get(1).stamp().position().cursors())
        .isEqualTo(Cursors.of("a", cursor).with("b", b.lastCursor()));
  }

  @Test
  void staysOpenForTheSameCursorGatesAgainForALaterOneAndRefusesAnEarlierOne() {
    long first = commit(a, 1, 1, 11);
    long second = commit(a, 1, 1, 12);
    EngineHarness rig =
        new EngineHarness(new Random(1), a)
            .define("q", ROWS)
            .startAfter(Cursors.of("a", first))
            .start()
            .catchUp();
    commit(a, 1, 1, 13);
    rig.start().catchUp();
    long later = commit(a, 1, 1, 14);
    commit(a, 1, 1, 15);
    rig.startAfter(Cursors.of("a", later)).start().catchUp();
    assertThat(rig.summary("q"))
        .containsExactly(
            "transaction: update [1, 11] to [1, 12]",
            "transaction: update [1, 12] to [1, 13]",
            "transaction: update [1, 14] to [1, 15]");
    assertThatThrownBy(() -> rig.startAfter(Cursors.of("a", second)).start())
        .hasMessageContainingAll("behind the state", Lsn.format(second), "--from-savepoint");
  }

  @Test
  void refusesASnapshotThatLeapsOverTheGate() {
    EngineHarness rig =
        new EngineHarness(new Random(1), a)
            .define("q", ROWS)
            .startAfter(Cursors.of("a", 900))
            .start();
    assertThatThrownBy(rig::catchUp).hasMessageContaining("past start-after 0/384");
  }

  @Test
  void refusesAResyncThatLeapsOverWhatASinkHolds() {
    EngineHarness rig =
        new EngineHarness(new Random(1), a, b).define("q", JOINED).start().catchUp();
    EngineHarness.Saved old = rig.checkpoint();
    int sent = a.stream.size();
    commit(a, 1, 1, 11);
    rig.catchUp();
    a.stream.subList(sent, a.stream.size()).clear();
    a.load();
    assertThatThrownBy(() -> rig.restore(old).catchUp()).hasMessageContaining("would repeat");
  }

  @Test
  void refusesAnEditThatTheGateWouldSwallow() {
    EngineHarness rig = new EngineHarness(new Random(1), a).define("q", ROWS).start().catchUp();
    rig.define("q", "SELECT id, k FROM a_keyed").startAfter(Cursors.of("a", commit(a, 1, 1, 11)));
    assertThatThrownBy(rig::start).hasMessageContaining("query q was edited");
  }

  @Test
  void aNewQueryWhoseTableLoadsAfterTheGateGetsAWholeSnapshot() {
    a.stream.set(0, new Change.Load(a.layouts().subList(0, 1), 0));
    EngineHarness rig = new EngineHarness(new Random(1), a).define("q", ROWS).start().catchUp();
    long cursor = commit(a, 1, 1, 11);
    a.stream.add(new Change.Progress(cursor + 5));
    a.stream.add(new Change.Load(a.layouts().subList(1, 2), 0));
    a.stream.add(new Change.Insert(a.bag.name().id(), Row.of(Value.of(1), Value.of(1))));
    a.stream.add(new Change.Loaded(cursor + 5));
    rig.define("counted", "SELECT count(*) FROM a_bag")
        .startAfter(Cursors.of("a", cursor))
        .start()
        .catchUp();
    assertThat(rig.summary("counted")).containsExactly("snapshot: enter [1]");
  }

  @Test
  void aSourceCanBeAddedAndJoined() {
    EngineHarness rig =
        new EngineHarness(new Random(1), a)
            .define("q", "SELECT id, v, 0 AS w FROM a_keyed")
            .start()
            .catchUp();
    assertThat(rig.add(b).define("q", JOINED).start().catchUp().summary("q"))
        .endsWith("resync: update [1, 10, 0] to [1, 10, 10]");
  }

  @Test
  void stopsAtACursorThatFalls() {
    a.stream.add(new Change.Commit(a.lastCursor(), new Transaction(1, 1, 1)));
    EngineHarness rig = new EngineHarness(new Random(1), a).define("q", ROWS).start();
    assertThatThrownBy(rig::catchUp).hasMessageContaining("cursor fell");
  }

  @Test
  void aSnapshotIsNotShownUntilACheckpointHoldsIt() {
    EngineHarness rig = new EngineHarness(new Random(1), a).define("q", ROWS).start();
    rig.send(a, Integer.MAX_VALUE);
    rig.machine().checkpoint();
    assertThat(rig.summary("q")).isEmpty();
    rig.machine().complete();
    rig.machine().drain();
    assertThat(rig.summary("q")).containsExactly("snapshot: enter [1, 10]");
  }
}
