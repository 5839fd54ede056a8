package dev.deltagate.sink.file;

import dev.deltagate.model.delta.Position;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.Locale;
import java.util.Optional;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The name of a file of records, as in {@code
 * 000000000007.shop=0_16B3748.0.5d41402abc4b2a76.9f86d081884c7d65.jsonl}.
 *
 * @param position of the last batch or error in it or before it, if there has been one
 */
record PartName(long number, Optional<Position> position) {
  static final PartName NONE = new PartName(0, Optional.empty());
  private static final Pattern PUBLISHED = Pattern.compile("(\\d{12})(?:\\.(.+))?\\.jsonl");
  private static final Pattern HIDDEN = Pattern.compile("\\.(\\d{12})\\.[\\w-]+\\.unfinished");

  static Optional<PartName> parse(String name) {
    Matcher parts = PUBLISHED.matcher(name);
    if (!parts.matches()) {
      return Optional.empty();
    }
    Optional<Position> position =
        Optional.ofNullable(parts.group(2))
            .map(
                text ->
                    Position.parse(text.replace('.', ';').replaceAll("(=\\p{XDigit}+)_", "$1/")));
    return Optional.of(new PartName(Long.parseLong(parts.group(1)), position));
  }

  /** The last file in a folder, or {@link #NONE}. */
  static PartName last(Path folder) throws IOException {
    if (!Files.isDirectory(folder)) {
      return NONE;
    }
    try (Stream<Path> files = Files.list(folder)) {
      return files
          .map(file -> file.getFileName().toString())
          .filter(PUBLISHED.asMatchPredicate())
          .max(Comparator.naturalOrder())
          .flatMap(PartName::parse)
          .orElse(NONE);
    }
  }

  /** A name for a file while it is written, which no other attempt has. */
  static String hidden(long number) {
    return "." + digits(number) + "." + UUID.randomUUID() + ".unfinished";
  }

  static boolean isHiddenAfter(String name, long number) {
    Matcher parts = HIDDEN.matcher(name);
    return parts.matches() && Long.parseLong(parts.group(1)) > number;
  }

  private static String digits(long number) {
    return String.format(Locale.ROOT, "%012d", number);
  }

  @Override
  public String toString() {
    return digits(number)
        + position.map(at -> "." + at.toString().replace(';', '.').replace('/', '_')).orElse("")
        + ".jsonl";
  }
}
