package dev.deltagate.sql.function;

import dev.deltagate.model.value.Json;
import dev.deltagate.model.value.JsonReader;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import java.util.List;

/** The arguments of one call site. One thread refills it for each row. */
public final class Arguments {
  private final Signature signature;
  private final Value[] values;

  public Arguments(Signature signature) {
    this.signature = signature;
    values = new Value[signature.arguments().size()];
  }

  public void set(int index, Value value) {
    values[index] = value;
  }

  int count() {
    return values.length;
  }

  Value get(int index) {
    return values[index];
  }

  List<Value> all() {
    return List.of(values);
  }

  boolean isNull(int index) {
    return index >= values.length || values[index] == Value.NULL;
  }

  String text(int index) {
    return values[index].asString();
  }

  String text(int index, String otherwise) {
    return isNull(index) ? otherwise : text(index);
  }

  long integer(int index) {
    return values[index].asLong();
  }

  long integer(int index, long otherwise) {
    return isNull(index) ? otherwise : integer(index);
  }

  double real(int index) {
    return values[index].asDouble();
  }

  byte[] bytes(int index) {
    return ((Value.Bytes) values[index]).value();
  }

  Value.Interval interval(int index) {
    return (Value.Interval) values[index];
  }

  Value.Array array(int index) {
    return (Value.Array) values[index];
  }

  Json json(int index) {
    return JsonReader.parse(text(index));
  }

  SqlType type(int index) {
    return signature.arguments().get(index);
  }

  SqlType result() {
    return signature.result();
  }

  boolean is(Signature.Variant variant) {
    return signature.variant() == variant;
  }
}
