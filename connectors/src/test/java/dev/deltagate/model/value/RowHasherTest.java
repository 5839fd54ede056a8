package dev.deltagate.model.value;

import static org.assertj.core.api.Assertions.assertThat;

import dev.deltagate.model.codec.ByteWriter;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;

class RowHasherTest {
  private static String identity(SqlType type, Value value) {
    ByteWriter out = new ByteWriter();
    ValueKeys.writeIdentity(type, value, out);
    return HexFormat.of().formatHex(out.toArray());
  }

  private static int hash(SqlType type, Value value) {
    return new RowHasher(List.of(SqlType.INT4, type, SqlType.TEXT))
        .hash(Row.of(Value.of(1), value, Value.of("end")));
  }

  @Test
  void rowsHaveTheSameHashExactlyWhenTheyHaveTheSameJson() {
    for (ValueCorpus.Texts corpus : ValueCorpus.all()) {
      SqlType type = corpus.type();
      List<Value> values = new ArrayList<>(List.of(Value.NULL));
      corpus.texts().forEach(text -> values.add(ValueText.parse(type, text)));
      Map<String, Integer> hashes = new HashMap<>();
      for (Value value : values) {
        int first = hashes.computeIfAbsent(identity(type, value), unused -> hash(type, value));
        assertThat(hash(type, value)).as("%s %s", type, value).isEqualTo(first);
      }
      if (type.kind() != SqlType.Kind.ARRAY) {
        assertThat(hashes.values()).as("%s", type).doesNotHaveDuplicates();
      }
    }
  }

  @Test
  void zerosThatEndAFractionCountOnlyInsideStrings() {
    int plain = hash(SqlType.JSONB, Value.of("[1, 2.5, \"\\\"1.0\"]"));

    assertThat(hash(SqlType.JSONB, Value.of("[1.00, 2.50, \"\\\"1.0\"]"))).isEqualTo(plain);
    assertThat(hash(SqlType.JSONB, Value.of("[1, 2.5, \"\\\"1\"]"))).isNotEqualTo(plain);
  }

  @Test
  void aNumberHasOneIdentityWhetherOrNotItsDigitsFitInALong() {
    Random random = new Random(1);
    for (int i = 0; i < 2000; i++) {
      BigDecimal number =
          BigDecimal.valueOf(random.nextLong() >> random.nextInt(64), random.nextInt(20));
      assertThat(identity(SqlType.NUMERIC, new Value.Numeric(number)))
          .as("%s", number)
          .isEqualTo(identity(SqlType.NUMERIC, new Value.Numeric(number.setScale(60))));
    }
  }
}
