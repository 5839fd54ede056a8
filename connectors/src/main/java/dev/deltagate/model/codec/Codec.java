package dev.deltagate.model.codec;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Function;

/** Writes and reads an immutable type that travels between operators. */
public interface Codec<T> extends Serializable {
  void write(T value, ByteWriter out);

  T read(ByteReader in);

  default byte[] encode(T value) {
    ByteWriter out = new ByteWriter();
    write(value, out);
    return out.toArray();
  }

  default T decode(byte[] bytes) {
    return read(new ByteReader(bytes));
  }

  static <E> void writeList(List<E> list, ByteWriter out, BiConsumer<E, ByteWriter> writer) {
    out.writeUnsigned(list.size());
    for (E element : list) {
      writer.accept(element, out);
    }
  }

  static <E> List<E> readList(ByteReader in, Function<ByteReader, E> reader) {
    int size = in.readCount();
    List<E> list = new ArrayList<>(size);
    for (int i = 0; i < size; i++) {
      list.add(reader.apply(in));
    }
    return list;
  }
}
