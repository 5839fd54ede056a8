package dev.deltagate.settings;

import dev.deltagate.problem.DeltagateException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.snakeyaml.engine.v2.api.LoadSettings;
import org.snakeyaml.engine.v2.api.lowlevel.Parse;
import org.snakeyaml.engine.v2.events.AliasEvent;
import org.snakeyaml.engine.v2.events.Event;
import org.snakeyaml.engine.v2.events.NodeEvent;
import org.snakeyaml.engine.v2.events.ScalarEvent;
import org.snakeyaml.engine.v2.exceptions.Mark;
import org.snakeyaml.engine.v2.exceptions.MarkedYamlEngineException;
import org.snakeyaml.engine.v2.exceptions.YamlEngineException;

/**
 * Reads YAML as people save it, into {@link SettingValue}s. Every scalar stays text, so a cursor or
 * a password is never mistaken for a number.
 */
final class YamlReader {
  static final int MAX_BYTES = 1 << 20;
  private static final int MAX_DEPTH = 32;
  private static final int MAX_ALIASES = 200;
  private static final Set<String> NULLS = Set.of("", "~", "null", "Null", "NULL");

  /** Stand-ins for a reference's braces, which YAML would take for its own inside {a: b}. */
  private static final char OPEN = '\uE000';

  private static final char CLOSE = '\uE001';
  private static final Pattern HIDDEN =
      Pattern.compile("\\$" + OPEN + "([^" + CLOSE + "]*)" + CLOSE);

  private final String file;
  private final Iterator<Event> events;
  private final Map<String, SettingValue> anchors = new HashMap<>();
  private int aliases;

  private YamlReader(String file, String text) {
    this.file = file;
    String hidden =
        Template.REFERENCE
            .matcher(text)
            .replaceAll(
                match ->
                    Matcher.quoteReplacement(
                        "$"
                            + OPEN
                            + match.group().substring(2, match.group().length() - 1)
                            + CLOSE));
    // JSON may be indented with tabs, which YAML does not allow.
    String spaced = hidden.stripLeading().startsWith("{") ? hidden.replace('\t', ' ') : hidden;
    LoadSettings whole = LoadSettings.builder().setBufferSize(spaced.length() + 2).build();
    this.events = new Parse(whole).parseString(spaced).iterator();
  }

  static SettingValue read(Path path) {
    try (InputStream in = Files.newInputStream(path)) {
      byte[] bytes = in.readNBytes(MAX_BYTES + 1);
      if (bytes.length > MAX_BYTES) {
        throw DeltagateException.invalid(
            path + " is larger than 1 MiB",
            "a pipeline file may not be; split it into several pipelines");
      }
      return read(path.toString(), decode(bytes));
    } catch (CharacterCodingException e) {
      throw DeltagateException.invalid(
          path + " is not UTF-8 text", "save it with the UTF-8 encoding");
    } catch (NoSuchFileException e) {
      throw DeltagateException.invalid(
          path + " does not exist", "give the path of a pipeline file");
    } catch (IOException e) {
      throw DeltagateException.invalid(
          "cannot read " + path + ": " + e.getMessage(),
          "give the path of a readable pipeline file");
    }
  }

  static SettingValue read(String file, String text) {
    try {
      return new YamlReader(file, text).document();
    } catch (MarkedYamlEngineException e) {
      // The library's own message quotes the line, which may hold a password.
      throw DeltagateException.invalid(
          file + ":" + line(e.getProblemMark()) + ": not valid YAML: " + e.getProblem(),
          "indent with spaces, not tabs; quote a value that holds \": \" or starts with a symbol; write SQL under \"sql: |\"");
    } catch (YamlEngineException e) {
      throw DeltagateException.invalid(
          file + ": not valid YAML: " + e.getMessage(), "save it as plain UTF-8 text");
    }
  }

  private static String decode(byte[] bytes) throws CharacterCodingException {
    boolean wide =
        bytes.length > 1
            && ((bytes[0] == -1 && bytes[1] == -2) || (bytes[0] == -2 && bytes[1] == -1));
    Charset charset = wide ? StandardCharsets.UTF_16 : StandardCharsets.UTF_8;
    String text = charset.newDecoder().decode(ByteBuffer.wrap(bytes)).toString();
    return text.replaceFirst("^\uFEFF+", "")
        .replaceFirst("\u001A\\z", "")
        .replaceAll("\r+\n|\r", "\n");
  }

  private SettingValue document() {
    SettingValue root = null;
    while (events.hasNext()) {
      Event event = events.next();
      if (event instanceof NodeEvent) {
        SettingValue node = node(event, 0);
        if (node instanceof SettingValue.Mapping mapping && mapping.entries().isEmpty()) {
          continue;
        }
        if (root != null) {
          throw error(event, "a second YAML document starts here", "keep one pipeline in a file");
        }
        root = node;
      }
    }
    return root == null ? new SettingValue.Mapping(Map.of(), Map.of(), 1) : root;
  }

  private SettingValue node(Event event, int depth) {
    if (depth > MAX_DEPTH) {
      throw error(event, "nested more than " + MAX_DEPTH + " levels deep", "check the brackets");
    }
    if (event instanceof AliasEvent alias) {
      SettingValue target = anchors.get(alias.getAlias().getValue());
      if (target == null || ++aliases > MAX_ALIASES) {
        throw error(
            event,
            "an unknown alias, or more than " + MAX_ALIASES,
            "define it above with &name, or quote a value that starts with *");
      }
      return target;
    }
    int line = line(event.getStartMark());
    SettingValue node;
    if (event instanceof ScalarEvent scalar) {
      String text = HIDDEN.matcher(scalar.getValue()).replaceAll("\\${$1}");
      node =
          scalar.isPlain() && NULLS.contains(text)
              ? new SettingValue.Mapping(Map.of(), Map.of(), line)
              : new SettingValue.Scalar(text, line);
    } else if (event.getEventId() == Event.ID.SequenceStart) {
      List<SettingValue> items = new ArrayList<>();
      for (Event next = events.next(); next instanceof NodeEvent; next = events.next()) {
        items.add(node(next, depth + 1));
      }
      node = new SettingValue.Sequence(items, line);
    } else {
      node = mapping(line, depth);
    }
    ((NodeEvent) event).getAnchor().ifPresent(anchor -> anchors.put(anchor.getValue(), node));
    return node;
  }

  private SettingValue mapping(int line, int depth) {
    Map<String, SettingValue> entries = new LinkedHashMap<>();
    Map<String, Integer> keyLines = new HashMap<>();
    for (Event next = events.next(); next instanceof NodeEvent; next = events.next()) {
      if (!(next instanceof ScalarEvent key)) {
        throw error(next, "a key must be plain text", "write it as \"name: value\"");
      }
      Integer earlier = keyLines.put(key.getValue(), line(key.getStartMark()));
      if (earlier != null) {
        throw error(
            key,
            "duplicate key \"" + key.getValue() + "\", first on line " + earlier,
            "keep one of them");
      }
      SettingValue value = node(events.next(), depth + 1);
      if (key.getValue().equals("<<") && value instanceof SettingValue.Mapping merged) {
        merged.entries().forEach(entries::putIfAbsent);
      } else {
        entries.put(key.getValue(), value);
      }
    }
    return new SettingValue.Mapping(entries, keyLines, line);
  }

  private DeltagateException error(Event event, String message, String hint) {
    return DeltagateException.invalid(
        file + ":" + line(event.getStartMark()) + ": " + message, hint);
  }

  private static int line(Optional<Mark> mark) {
    return mark.map(at -> at.getLine() + 1).orElse(1);
  }
}
