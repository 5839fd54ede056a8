package dev.deltagate.api;

import dev.deltagate.model.value.DataException;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Times;
import dev.deltagate.model.value.Value;
import dev.deltagate.model.value.ValueText;
import java.lang.reflect.Array;
import java.math.BigDecimal;
import java.time.LocalDate;
import java.time.ZoneOffset;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.jspecify.annotations.Nullable;

/**
 * PostgreSQL's types and values as Flink's. A value that Flink's tables would round, cut or turn
 * into NULL is refused, and a type that they cannot hold exactly is its text.
 */
final class FlinkValues {
  /** Flink's tables take a {@code BigDecimal} for a {@code DECIMAL(38, 18)}. */
  private static final int SCALE = 18;

  private static final int WHOLE_DIGITS = 20;

  private FlinkValues() {}

  static TypeInformation<?> type(SqlType type) {
    return switch (type.kind()) {
      case BOOL -> Types.BOOLEAN;
      case INT2 -> Types.SHORT;
      case INT4 -> Types.INT;
      case INT8 -> Types.LONG;
      case NUMERIC -> Types.BIG_DEC;
      case FLOAT4 -> Types.FLOAT;
      case FLOAT8 -> Types.DOUBLE;
      case BYTEA -> Types.PRIMITIVE_ARRAY(Types.BYTE);
      case DATE -> Types.LOCAL_DATE;
      case TIMESTAMP -> Types.LOCAL_DATE_TIME;
      case TIMESTAMPTZ -> Types.INSTANT;
      case ARRAY -> Types.OBJECT_ARRAY(type(type.elementType()));
      default -> Types.STRING;
    };
  }

  /** A field of a Flink row, of the class that {@link #type} says. Fails if there is none. */
  static @Nullable Object value(SqlType type, Value value) {
    if (value == Value.NULL) {
      return null;
    }
    return switch (type.kind()) {
      case BOOL -> value == Value.Bool.TRUE;
      case INT2 -> (short) value.asLong();
      case INT4 -> (int) value.asLong();
      case INT8 -> value.asLong();
      case NUMERIC -> decimal(value);
      case FLOAT4 -> (float) value.asDouble();
      case FLOAT8 -> value.asDouble();
      case BYTEA -> ((Value.Bytes) value).value();
      case DATE -> LocalDate.ofEpochDay(finite(type, value).asLong());
      case TIMESTAMP -> ResultRow.dateTime(finite(type, value));
      case TIMESTAMPTZ -> ResultRow.dateTime(finite(type, value)).toInstant(ZoneOffset.UTC);
      case ARRAY -> array(type.elementType(), (Value.Array) value);
      default -> ValueText.format(type, value);
    };
  }

  private static BigDecimal decimal(Value value) {
    if (value instanceof Value.Numeric number) {
      BigDecimal digits = number.value().stripTrailingZeros();
      if (digits.scale() <= SCALE && digits.precision() - digits.scale() <= WHOLE_DIGITS) {
        return number.value();
      }
    }
    throw new DataException(
        ValueText.format(SqlType.NUMERIC, value)
            + ", which does not fit Flink's DECIMAL(38, 18); round(x, 18) may do");
  }

  private static Value finite(SqlType type, Value value) {
    if (!Times.isFinite(value.asLong())) {
      throw new DataException(
          ValueText.format(type, value) + ", which Flink's dates and times lack");
    }
    return value;
  }

  private static Object array(SqlType element, Value.Array array) {
    if (array.lengths().size() > 1 || array.lowerBounds().stream().anyMatch(bound -> bound != 1)) {
      throw new DataException("an array with several dimensions or another lower bound than 1");
    }
    Object items = Array.newInstance(type(element).getTypeClass(), array.elements().size());
    for (int i = 0; i < array.elements().size(); i++) {
      Array.set(items, i, value(element, array.elements().get(i)));
    }
    return items;
  }
}
