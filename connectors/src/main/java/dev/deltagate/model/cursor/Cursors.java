package dev.deltagate.model.cursor;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonValue;
import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import java.io.Serializable;
import java.util.Arrays;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/** A cursor for each of some sources, in the order of their names. Immutable. */
public final class Cursors implements Serializable {
  private static final long serialVersionUID = 1L;
  public static final Cursors NONE = new Cursors(new String[0], new long[0]);

  private final String[] sources;
  private final long[] lsns;

  private Cursors(String[] sources, long[] lsns) {
    this.sources = sources;
    this.lsns = lsns;
  }

  public static Cursors of(String source, long lsn) {
    return NONE.with(source, lsn);
  }

  /** Reads what {@link #spelled} gave. */
  @JsonCreator(mode = JsonCreator.Mode.DELEGATING)
  public static Cursors parse(Map<String, String> spelled) {
    Cursors cursors = NONE;
    for (Map.Entry<String, String> entry : spelled.entrySet()) {
      cursors = cursors.with(entry.getKey(), Lsn.parse(entry.getValue()));
    }
    return cursors;
  }

  @JsonValue
  public Map<String, String> spelled() {
    Map<String, String> spelled = new LinkedHashMap<>();
    for (int i = 0; i < sources.length; i++) {
      spelled.put(sources[i], Lsn.format(lsns[i]));
    }
    return spelled;
  }

  public List<String> sources() {
    return List.of(sources);
  }

  public boolean isEmpty() {
    return sources.length == 0;
  }

  public boolean has(String source) {
    return Arrays.binarySearch(sources, source) >= 0;
  }

  public OptionalLong find(String source) {
    int index = Arrays.binarySearch(sources, source);
    return index < 0 ? OptionalLong.empty() : OptionalLong.of(lsns[index]);
  }

  public long get(String source) {
    return find(source).orElseThrow();
  }

  public Cursors with(String source, long lsn) {
    int index = Arrays.binarySearch(sources, source);
    if (index >= 0) {
      long[] moved = lsns.clone();
      moved[index] = lsn;
      return new Cursors(sources, moved);
    }
    int at = -index - 1;
    String[] names = Arrays.copyOf(sources, sources.length + 1);
    long[] values = Arrays.copyOf(lsns, lsns.length + 1);
    System.arraycopy(sources, at, names, at + 1, sources.length - at);
    System.arraycopy(lsns, at, values, at + 1, lsns.length - at);
    names[at] = source;
    values[at] = lsn;
    return new Cursors(names, values);
  }

  /** The cursors of the named sources alone. */
  public Cursors only(Collection<String> kept) {
    Cursors cursors = NONE;
    for (int i = 0; i < sources.length; i++) {
      cursors = kept.contains(sources[i]) ? cursors.with(sources[i], lsns[i]) : cursors;
    }
    return cursors;
  }

  /** The later cursor of each source that either has. */
  public Cursors max(Cursors other) {
    Cursors cursors = other;
    for (int i = 0; i < sources.length; i++) {
      cursors = cursors.with(sources[i], Lsn.max(lsns[i], other.find(sources[i]).orElse(0)));
    }
    return cursors;
  }

  /** Whether some source that both have is further on here. */
  public boolean isAnywhereAfter(Cursors other) {
    for (int i = 0; i < sources.length; i++) {
      int index = Arrays.binarySearch(other.sources, sources[i]);
      if (index >= 0 && Lsn.isAfter(lsns[i], other.lsns[index])) {
        return true;
      }
    }
    return false;
  }

  /** Whether every source of the target is here, at or past its cursor there. */
  public boolean reaches(Cursors target) {
    for (String source : target.sources) {
      if (!has(source)) {
        return false;
      }
    }
    return !target.isAnywhereAfter(this);
  }

  public void write(ByteWriter out) {
    out.writeUnsigned(sources.length);
    for (int i = 0; i < sources.length; i++) {
      out.writeString(sources[i]).writeUnsigned(lsns[i]);
    }
  }

  public static Cursors read(ByteReader in) {
    int count = in.readCount();
    Cursors cursors = new Cursors(new String[count], new long[count]);
    for (int i = 0; i < count; i++) {
      cursors.sources[i] = in.readString();
      cursors.lsns[i] = in.readUnsigned();
    }
    return cursors;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Cursors that
        && Arrays.equals(lsns, that.lsns)
        && Arrays.equals(sources, that.sources);
  }

  @Override
  public int hashCode() {
    return Arrays.hashCode(lsns);
  }

  /** As in {@code crm=0/2A00110,shop=0/16B3748}. */
  @Override
  public String toString() {
    StringJoiner text = new StringJoiner(",");
    spelled().forEach((source, lsn) -> text.add(source + "=" + lsn));
    return text.toString();
  }
}
