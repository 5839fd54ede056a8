package dev.deltagate.source.postgres.server;

import dev.deltagate.client.postgres.Endpoint;
import dev.deltagate.model.value.Digest;
import dev.deltagate.settings.Settings;
import java.io.Serializable;
import java.time.Duration;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * A PostgreSQL source's settings.
 *
 * @param managed whether the pipeline makes and alters the publication itself
 * @param retain how much history the slot keeps behind the last checkpoint
 * @param snapshotRound how long a load reads from one snapshot before it takes the next
 * @param resync whether every run may bridge a gap with a new snapshot
 * @param followsDdl false under an explicit {@code on-gap: refuse}
 */
public record SourceOptions(
    String name,
    Endpoint endpoint,
    String slot,
    String publication,
    boolean managed,
    Duration retain,
    Duration snapshotRound,
    boolean resync,
    boolean followsDdl)
    implements Serializable {

  private static final int NAME_BYTES = 63;

  public static SourceOptions from(String pipeline, String name, Settings settings) {
    settings.allow(
        Stream.concat(
                Endpoint.KEYS.stream(),
                Stream.of("slot.name", "publication", "retain", "snapshot-round", "on-gap"))
            .toArray(String[]::new));
    String derived = objectName(pipeline, name);
    String slot = settings.text("slot.name").orElse(derived);
    if (!slot.matches("[a-z0-9_]{1,63}")) {
      throw settings.error(
          "slot.name", "is \"" + slot + "\"", "use at most 63 lower-case letters, digits and _");
    }
    Optional<String> publication = settings.text("publication").filter(text -> !text.isEmpty());
    String onGap = settings.choice("on-gap", "refuse", "resync").orElse("");
    return new SourceOptions(
        name,
        Endpoint.from(settings),
        slot,
        publication.orElse(derived),
        publication.isEmpty(),
        settings.duration("retain").orElse(Duration.ZERO),
        settings.duration("snapshot-round").orElse(Duration.ofMinutes(5)),
        onGap.equals("resync"),
        !onGap.equals("refuse"));
  }

  /**
   * A valid slot name that no other pair of names has. Where the plain form would be ambiguous or
   * too long, a digest follows a double underscore, which no plain form contains.
   */
  static String objectName(String pipeline, String source) {
    String plain = "deltagate_" + pipeline + "_" + source;
    if (plain.length() <= NAME_BYTES
        && plain.matches("[a-z0-9]+(_[a-z0-9]+)*")
        && !source.contains("_")) {
      return plain;
    }
    String suffix = "__" + Digest.hex(pipeline + "/" + source);
    String readable = plain.toLowerCase(Locale.ROOT).replaceAll("[^a-z0-9]", "_");
    return readable.substring(0, Math.min(readable.length(), NAME_BYTES - suffix.length()))
        + suffix;
  }

  /** How messages name the source. */
  public String subject() {
    return "source " + name;
  }
}
