package dev.deltagate.source.postgres.server;

import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.codec.Codec;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import org.postgresql.core.Oid;

/**
 * The object ids and {@code xmin}s of the catalog rows that describe a table. An {@code xmin} is
 * the id of the transaction that last wrote the row, so it changes even if DDL is undone again.
 * Comparing two versions shows whether the table's content may have changed without a write in the
 * log.
 *
 * @param columns the columns that are read
 * @param parts the table itself, then its partitions at every level
 * @param routes the ways in which the publication includes it
 * @param attributes all its columns by position, dropped and unread ones too
 */
public record TableVersion(
    List<CapturedColumn> columns,
    List<Part> parts,
    List<Route> routes,
    List<Attribute> attributes) {
  /** A column's type, which is 0 once it is dropped, and the type's modifier plus one. */
  public record Attribute(long type, long modifier, long xmin) {
    public boolean isDropped() {
      return type == 0;
    }
  }

  /**
   * A captured column.
   *
   * @param fields the fields of the composite types within its type
   * @param labels the labels of the enums within its type, each with its object id
   */
  public record CapturedColumn(
      int position, long type, long xmin, String fields, List<String> labels) {
    /** Whether its type is the one with this object id, or a widening of it. */
    public boolean includes(long earlier) {
      return earlier == type
          || (earlier == Oid.INT2 && (type == Oid.INT4 || type == Oid.INT8))
          || (earlier == Oid.INT4 && type == Oid.INT8)
          || (earlier == Oid.VARCHAR && type == Oid.TEXT);
    }
  }

  /**
   * A table or partition.
   *
   * @param linkXmin the {@code xmin} of its {@code pg_inherits} row; this and {@code parent} are 0
   *     for the table itself
   * @param filenode its storage, or 0 if it has partitions in place of rows
   * @param toast its TOAST table, or 0
   * @param columnXminSum the sum of the {@code xmin}s of its {@code pg_attribute} rows
   * @param entry the object id of the publication's entry that names it, or 0
   */
  public record Part(
      long oid,
      long parent,
      long linkXmin,
      long filenode,
      long toast,
      long columnXminSum,
      long entry) {
    Part listedAs(long listing) {
      return new Part(oid, parent, linkXmin, filenode, toast, columnXminSum, listing);
    }

    /**
     * Whether {@code ALTER TABLE} may have rewritten its rows. {@code VACUUM FULL} and {@code
     * TRUNCATE} also give it a new file, but keep its TOAST table's object id.
     */
    public boolean replaces(Part earlier) {
      return filenode != earlier.filenode && (toast == 0 || toast != earlier.toast);
    }
  }

  /**
   * One way in which a publication includes the table: by an entry for the table itself, for an
   * ancestor or for a schema, or as a publication for all tables.
   *
   * @param entry the entry's object id, or the publication's own if that is for all tables
   * @param path the {@code xmin}s of the {@code pg_inherits} rows from the table up to the
   *     ancestor, and then of the row that puts it in the schema
   */
  public record Route(long entry, long entryXmin, long publicationXmin, List<Long> path) {
    public boolean hasSameEntry(Route other) {
      return entry == other.entry
          && entryXmin == other.entryXmin
          && publicationXmin == other.publicationXmin;
    }
  }

  /** Whether it comes from format 1, which has no attributes, no paths and no entries of parts. */
  public boolean isFormatOne() {
    return attributes.isEmpty();
  }

  public boolean isPartitioned() {
    return parts.get(0).filenode == 0;
  }

  public long oid() {
    return parts.get(0).oid();
  }

  public Optional<CapturedColumn> column(int position) {
    return columns.stream().filter(column -> column.position == position).findAny();
  }

  public Map<Long, Part> partsByOid() {
    return parts.stream().collect(Collectors.toMap(Part::oid, part -> part));
  }

  /** The parts that hold rows, and by whose ids the log names them. */
  public Set<Long> leaves() {
    return parts.stream()
        .filter(part -> part.filenode != 0)
        .map(Part::oid)
        .collect(Collectors.toSet());
  }

  public void write(ByteWriter out) {
    Codec.writeList(
        columns,
        out,
        (c, o) -> {
          o.writeUnsigned(c.position).writeUnsigned(c.type).writeUnsigned(c.xmin);
          Codec.writeList(c.labels, o.writeString(c.fields), (label, to) -> to.writeString(label));
        });
    Codec.writeList(
        parts,
        out,
        (p, o) ->
            LongStream.of(
                    p.oid, p.parent, p.linkXmin, p.filenode, p.toast, p.columnXminSum, p.entry)
                .forEach(o::writeUnsigned));
    Codec.writeList(
        routes,
        out,
        (r, o) -> {
          LongStream.of(r.entry, r.entryXmin, r.publicationXmin).forEach(o::writeUnsigned);
          Codec.writeList(r.path, o, (version, to) -> to.writeUnsigned(version));
        });
    Codec.writeList(
        attributes,
        out,
        (a, o) -> LongStream.of(a.type, a.modifier, a.xmin).forEach(o::writeUnsigned));
  }

  /** Reads one from an offset of this format. */
  public static TableVersion read(ByteReader in, int format) {
    return new TableVersion(
        Codec.readList(
            in,
            i ->
                new CapturedColumn(
                    i.readCount(),
                    i.readUnsigned(),
                    i.readUnsigned(),
                    i.readString(),
                    Codec.readList(i, ByteReader::readString))),
        Codec.readList(
            in,
            i ->
                new Part(
                    i.readUnsigned(),
                    i.readUnsigned(),
                    i.readUnsigned(),
                    i.readUnsigned(),
                    i.readUnsigned(),
                    i.readUnsigned(),
                    format == 1 ? 0 : i.readUnsigned())),
        Codec.readList(
            in,
            i ->
                new Route(
                    i.readUnsigned(),
                    i.readUnsigned(),
                    i.readUnsigned(),
                    format == 1 ? List.of() : Codec.readList(i, ByteReader::readUnsigned))),
        format == 1
            ? List.of()
            : Codec.readList(
                in, i -> new Attribute(i.readUnsigned(), i.readUnsigned(), i.readUnsigned())));
  }
}
