package dev.deltagate.settings;

import static java.util.Objects.requireNonNull;

import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Spelling;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.configuration.MemorySize;
import org.apache.flink.util.TimeUtils;

/** One mapping of a pipeline file. Every error names the file, the line and the key. */
public final class Settings {
  private final String file;
  private final Path folder;
  private final String prefix;
  private final SettingValue.Mapping mapping;

  private Settings(String file, Path folder, String prefix, SettingValue.Mapping mapping) {
    this.file = file;
    this.folder = folder;
    this.prefix = prefix;
    this.mapping = mapping;
  }

  public static Settings load(Path path) {
    return root(
        path.toString(),
        requireNonNull(path.toAbsolutePath().normalize().getParent()),
        YamlReader.read(path));
  }

  /** Reads YAML text whose relative paths start at {@code folder}. */
  public static Settings parse(String yaml, Path folder) {
    return root("pipeline", folder, YamlReader.read("pipeline", yaml));
  }

  /** Settings given in code. */
  public static Settings of(Map<String, String> values) {
    Map<String, SettingValue> entries = new LinkedHashMap<>();
    values.forEach((key, value) -> entries.put(key, new SettingValue.Scalar(value, 0)));
    return root("", Path.of("").toAbsolutePath(), new SettingValue.Mapping(entries, Map.of(), 0));
  }

  private static Settings root(String file, Path folder, SettingValue node) {
    if (node instanceof SettingValue.Mapping mapping) {
      return new Settings(file, folder, "", mapping);
    }
    throw DeltagateException.invalid(
        file + " is not a pipeline file", "it needs the keys pipeline, sources and queries");
  }

  /** Refuses any key but these, and suggests the nearest. */
  public Settings allow(String... known) {
    for (String key : keys()) {
      if (!Arrays.asList(known).contains(key)) {
        throw error(key, "is an unknown key", Spelling.suggest(key, Arrays.asList(known)));
      }
    }
    return this;
  }

  public List<String> keys() {
    return List.copyOf(mapping.entries().keySet());
  }

  /** Whether the key is there with a value. */
  public boolean has(String key) {
    SettingValue node = mapping.entries().get(key);
    return node != null
        && !(node instanceof SettingValue.Mapping inner && inner.entries().isEmpty());
  }

  public boolean isSection(String key) {
    return has(key) && mapping.entries().get(key) instanceof SettingValue.Mapping;
  }

  /** The same settings without some keys, which the caller has read itself. */
  public Settings without(String... taken) {
    Map<String, SettingValue> rest = new LinkedHashMap<>(mapping.entries());
    Arrays.asList(taken).forEach(rest::remove);
    return new Settings(
        file, folder, prefix, new SettingValue.Mapping(rest, mapping.keyLines(), mapping.line()));
  }

  /** A nested mapping, empty if the key is absent. */
  public Settings section(String key) {
    SettingValue node =
        mapping
            .entries()
            .getOrDefault(key, new SettingValue.Mapping(Map.of(), Map.of(), mapping.line()));
    if (node instanceof SettingValue.Mapping inner) {
      return new Settings(file, folder, prefix + key + ".", inner);
    }
    throw error(key, "must be a mapping", "put indented \"name: value\" lines under it");
  }

  /** One mapping or a list of them. A bare word stands for a mapping of {@code shorthand} to it. */
  public List<Settings> sections(String key, String shorthand) {
    List<Settings> sections = new ArrayList<>();
    for (SettingValue item : items(key)) {
      if (item instanceof SettingValue.Sequence) {
        throw error(key, "must be a mapping or a list of them", "remove the inner brackets");
      }
      SettingValue.Mapping inner =
          item instanceof SettingValue.Mapping given
              ? given
              : new SettingValue.Mapping(Map.of(shorthand, item), Map.of(), item.line());
      sections.add(new Settings(file, folder, prefix + key + ".", inner));
    }
    return sections;
  }

  public Optional<String> text(String key) {
    return scalar(key).map(scalar -> expand(key, scalar));
  }

  public String requiredText(String key) {
    return text(key).filter(text -> !text.isBlank()).orElseThrow(() -> missing(key));
  }

  /** A list of texts; a single text is a list of one. */
  public Optional<List<String>> texts(String key) {
    List<String> texts = new ArrayList<>();
    for (SettingValue item : items(key)) {
      if (!(item instanceof SettingValue.Scalar scalar)) {
        throw error(key, "must be a list of names", "write it as [first, second]");
      }
      texts.add(expand(key, scalar));
    }
    return has(key) ? Optional.of(texts) : Optional.empty();
  }

  /** The key's value, or the content of the file that {@code key-file} names, not yet read. */
  public Optional<Secret> secret(String key) {
    Optional<Secret> inFile = path(key + "-file").map(Secret::file);
    if (inFile.isPresent() && has(key)) {
      throw error(key, "is given twice, here and as " + key + "-file", "keep one of them");
    }
    // Expanding now reports an unset variable with its line; the value itself is not kept.
    return text(key)
        .flatMap(unused -> scalar(key))
        .map(scalar -> Secret.template(scalar.text()))
        .or(() -> inFile);
  }

  /** A path, taken from the file's folder if it is relative. */
  public Optional<Path> path(String key) {
    try {
      return text(key).map(text -> folder.resolve(text).normalize());
    } catch (InvalidPathException e) {
      throw error(key, "is not a path: " + e.getReason(), "give a folder or file name");
    }
  }

  /** The folder at which relative paths start. */
  public Path folder() {
    return folder;
  }

  public Optional<Boolean> flag(String key) {
    return text(key)
        .map(
            text ->
                switch (text.strip().toLowerCase(Locale.ROOT)) {
                  case "true", "yes", "on" -> true;
                  case "false", "no", "off" -> false;
                  default -> throw error(key, "is \"" + text + "\"", "use true or false");
                });
  }

  public Optional<Integer> integer(String key, int least, int most) {
    return text(key)
        .map(String::strip)
        .map(
            text -> {
              if (!text.matches("\\d{1,9}")
                  || Integer.parseInt(text) < least
                  || Integer.parseInt(text) > most) {
                throw error(
                    key, "is \"" + text + "\"", "use a whole number from " + least + " to " + most);
              }
              return Integer.parseInt(text);
            });
  }

  /** A length of time with its unit, such as {@code 500ms} or {@code 1h}. */
  public Optional<Duration> duration(String key) {
    return text(key)
        .map(String::strip)
        .map(
            text -> {
              try {
                if (!text.matches("0*[1-9]\\d*")) {
                  return Duration.ofMillis(TimeUtils.parseDuration(text).toMillis());
                }
              } catch (IllegalArgumentException | ArithmeticException e) {
                // Reported below, like a number without a unit.
              }
              throw error(
                  key,
                  "is \"" + text + "\"",
                  "use a whole number and a unit, such as 500ms, 5s, 10m or 1h");
            });
  }

  /** A size of at least one megabyte with its unit, such as {@code 256mb}, in bytes. */
  public Optional<Long> size(String key) {
    return text(key)
        .map(
            text -> {
              try {
                long bytes = MemorySize.parseBytes(text);
                if (bytes >= 1 << 20) {
                  return bytes;
                }
              } catch (IllegalArgumentException e) {
                // Reported below, like a size that is too small.
              }
              throw error(
                  key,
                  "is not a size of 1mb or more",
                  "use a whole number and a unit, such as 256mb");
            });
  }

  /** One of some words. */
  public Optional<String> choice(String key, String... choices) {
    return text(key)
        .map(String::strip)
        .map(
            text -> {
              String word = text.toLowerCase(Locale.ROOT);
              if (!Arrays.asList(choices).contains(word)) {
                throw error(
                    key, "is \"" + text + "\"", Spelling.suggest(text, Arrays.asList(choices)));
              }
              return word;
            });
  }

  public DeltagateException missing(String key) {
    return error(key, "is missing", "add \"" + key + ": ...\"");
  }

  /** An error whose message goes on from the key's name, as in "is too long". */
  public DeltagateException error(String key, String message, String hint) {
    return DeltagateException.invalid(where(key) + " " + message, hint);
  }

  /** The file, line and full name of a key. */
  public String where(String key) {
    int line = mapping.keyLines().getOrDefault(key, mapping.line());
    return (line == 0 ? "" : file + ":" + line + ": ") + prefix + key;
  }

  private List<SettingValue> items(String key) {
    SettingValue node = mapping.entries().get(key);
    if (node == null || !has(key)) {
      return List.of();
    }
    return node instanceof SettingValue.Sequence list ? list.items() : List.of(node);
  }

  private Optional<SettingValue.Scalar> scalar(String key) {
    if (mapping.entries().get(key) instanceof SettingValue.Scalar scalar) {
      return Optional.of(scalar);
    }
    if (has(key)) {
      throw error(key, "must be a single value", "quote it if it starts with a bracket");
    }
    return Optional.empty();
  }

  private String expand(String key, SettingValue.Scalar scalar) {
    try {
      return Template.expand(scalar.text(), System::getenv);
    } catch (DeltagateException e) {
      throw e.about(where(key));
    }
  }
}
