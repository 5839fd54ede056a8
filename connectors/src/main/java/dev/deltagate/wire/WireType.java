package dev.deltagate.wire;

import dev.deltagate.model.change.ChangeBatch;
import dev.deltagate.model.codec.Codec;
import dev.deltagate.model.delta.Deltas;
import org.apache.flink.api.common.serialization.SerializerConfig;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.jspecify.annotations.Nullable;

/** Tells Flink to send a type with its {@link Codec}, so that nothing falls back to Kryo. */
public final class WireType<T> extends TypeInformation<T> {
  public static final WireType<ChangeBatch> CHANGES =
      new WireType<>(ChangeBatch.class, ChangeBatch.CODEC);
  public static final WireType<Deltas> DELTAS = new WireType<>(Deltas.class, new Deltas.Format());

  private static final long serialVersionUID = 1L;

  private final Class<T> type;
  private final Codec<T> codec;

  /** The codec's class must be public and have a public constructor without arguments. */
  public WireType(Class<T> type, Codec<T> codec) {
    this.type = type;
    this.codec = codec;
  }

  @Override
  public TypeSerializer<T> createSerializer(SerializerConfig config) {
    return new WireSerializer<>(codec);
  }

  @Override
  public Class<T> getTypeClass() {
    return type;
  }

  @Override
  public boolean isBasicType() {
    return false;
  }

  @Override
  public boolean isTupleType() {
    return false;
  }

  @Override
  public boolean isKeyType() {
    return false;
  }

  @Override
  public int getArity() {
    return 1;
  }

  @Override
  public int getTotalFields() {
    return 1;
  }

  @Override
  public boolean canEqual(Object other) {
    return other instanceof WireType<?>;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof WireType<?> that && type.equals(that.type);
  }

  @Override
  public int hashCode() {
    return type.hashCode();
  }

  @Override
  public String toString() {
    return type.getSimpleName();
  }
}
