package dev.deltagate.sql.collation;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.deltagate.model.catalog.Collations;
import dev.deltagate.model.catalog.ServerCollation;
import dev.deltagate.model.catalog.TableName;
import dev.deltagate.model.value.ValueOrder;
import dev.deltagate.source.postgres.server.CollationReader;
import dev.deltagate.testing.TestDatabase;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class OrderCheckTest {
  private static final int STRINGS = Integer.getInteger("deltagate.strings", 6_000);
  private static final LocaleServer LIBC = new LocaleServer("en_US", "sv_SE", "cs_CZ");
  private static final TextOrder ENGLISH = new TextOrder(TextOrder.Method.ICU, "en", "");

  /** A server that orders by what a function makes of each string. */
  private static final class FakeServer implements Collations {
    private final ServerCollation collation;
    private final String version;
    private final UnaryOperator<String> key;
    private int sorts;

    FakeServer(String order, String version, UnaryOperator<String> key) {
      this.collation = new ServerCollation("db", "0", "", order, order, "", true);
      this.version = version;
      this.key = key;
    }

    CheckedOrder check() {
      return OrderCheck.of(collation, this);
    }

    @Override
    public ServerCollation ofDatabase() {
      return collation;
    }

    @Override
    public Map<String, ServerCollation> ofColumns(TableName table) {
      return Map.of();
    }

    @Override
    public Optional<ServerCollation> named(String schema, String name) {
      return Optional.empty();
    }

    @Override
    public Optional<ServerCollation> ofType(String sqlName) {
      return Optional.empty();
    }

    @Override
    public String version(ServerCollation asked) {
      return version;
    }

    @Override
    public Optional<List<String>> sorted(ServerCollation asked, List<String> strings) {
      sorts++;
      return Optional.of(sortedBy(key, strings));
    }
  }

  @AfterAll
  static void stop() {
    LIBC.close();
  }

  private static List<String> sortedBy(UnaryOperator<String> key, List<String> strings) {
    return strings.stream()
        .map(text -> Map.entry(key.apply(text) + text, text))
        .sorted(Comparator.comparing(Map.Entry::getKey, ValueOrder::compareText))
        .map(Map.Entry::getValue)
        .toList();
  }

  private static UnaryOperator<String> keys(TextOrder order) {
    return new SortKeys(order.description())::of;
  }

  /** Checks a collation, and then holds the outcome to strings that the check has not seen. */
  private static CheckedOrder assertClaimHolds(Collations server, ServerCollation collation) {
    CheckedOrder checked = OrderCheck.of(collation, server);
    if (!checked.agreed().isEmpty()) {
      List<String> texts = RandomTexts.of(checked.agreed(), STRINGS, new Random(1));
      List<String> expected = server.sorted(collation, texts).orElseThrow();
      List<String> actual = sortedBy(keys(checked.order()), texts);
      for (int i = 0; i < texts.size(); i++) {
        assertThat(actual.get(i)).as("place %d", i).isEqualTo(expected.get(i));
      }
    }
    return checked;
  }

  @ParameterizedTest
  @CsvSource({"en_US, 11", "sv_SE, 10", "cs_CZ, 0"})
  void aLibcLocaleIsFollowedAsFarAsItAgrees(String locale, int groups) throws SQLException {
    try (TestDatabase database = LIBC.database(locale);
        Connection connection = database.connect()) {
      Collations server = new CollationReader("db", connection);

      CheckedOrder checked = assertClaimHolds(server, server.ofDatabase());

      assertThat(checked.agreed()).hasSize(groups);
      assertThat(checked.exact()).isFalse();
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "und",
        "en-US",
        "sv",
        "cs",
        "de-u-co-phonebk",
        "fr-CA",
        "en-u-kn-true-kf-upper",
        "und-u-ka-shifted",
        "und@colStrength=primary;colNumeric=yes"
      })
  void anIcuLocaleIsFollowed(String locale) throws SQLException {
    try (TestDatabase database = TestDatabase.create();
        Connection connection = database.connect()) {
      database.execute("CREATE COLLATION own (provider = icu, locale = '" + locale + "')");
      Collations server = new CollationReader("db", connection);
      ServerCollation collation = server.named("", "own").orElseThrow();

      CheckedOrder checked = assertClaimHolds(server, collation);

      assertThat(checked.agreed()).contains(Repertoire.ASCII, Repertoire.LATIN);
      assertThat(checked.exact())
          .isEqualTo(
              server.version(collation).equals(checked.order().icuVersion())
                  && !locale.matches("fr-CA|.*shifted"));
    }
  }

  @Test
  void onlyTheSameVersionOfIcuVouchesForEveryCharacter() {
    CheckedOrder same = new FakeServer("en-x-icu", ENGLISH.icuVersion(), keys(ENGLISH)).check();
    CheckedOrder older = new FakeServer("en-x-icu", "153.14", keys(ENGLISH)).check();

    assertThat(same).isEqualTo(new CheckedOrder(ENGLISH, List.of(Repertoire.values()), true));
    assertThat(older).isEqualTo(new CheckedOrder(ENGLISH, List.of(Repertoire.values()), false));
  }

  @ParameterizedTest
  @ValueSource(strings = {"&z < ä", "&a < ä", "&a <<< ä", "&ae << ä"})
  void oneLetterOutOfPlaceFailsItsGroupWhateverTheVersion(String rules) {
    TextOrder other = new TextOrder(TextOrder.Method.ICU, "en", rules);

    CheckedOrder checked = new FakeServer("en-x-icu", ENGLISH.icuVersion(), keys(other)).check();

    assertThat(checked.agreed()).contains(Repertoire.GREEK).doesNotContain(Repertoire.LATIN);
    assertThat(checked.exact()).isFalse();
  }

  @ParameterizedTest
  @ValueSource(strings = {"&h < ch", "&v << w", "[caseFirst upper]", "[numericOrdering on]"})
  void anOrderThatDiffersInAsciiIsNotUsed(String rules) {
    TextOrder other = new TextOrder(TextOrder.Method.ICU, "en", rules);

    assertThat(new FakeServer("en-x-icu", ENGLISH.icuVersion(), keys(other)).check())
        .isEqualTo(CheckedOrder.UNKNOWN);
  }

  @Test
  void aLibraryThatIgnoresTheLocaleIsRecognizedAndAskedOnce() {
    FakeServer musl = new FakeServer("en_US.utf8", "", text -> "");

    assertThat(List.of(musl.check(), musl.check()))
        .containsOnly(new CheckedOrder(TextOrder.CODE_POINT, List.of(Repertoire.values()), false));
    assertThat(musl.sorts).isOne();
  }

  @Test
  void aDescriptionHoldsTheWholeOrderAndIsRefusedByAnotherIcu4j() {
    TextOrder order = new TextOrder(TextOrder.Method.ICU, "", "&a < b ");

    assertThat(TextOrder.described(order.description())).isEqualTo(order);
    assertThatThrownBy(() -> new SortKeys("icu icu4j-60.1.0.0/1 en"))
        .hasMessageContaining("icu4j-60.1");
  }
}
