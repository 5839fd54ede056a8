package dev.deltagate.settings;

import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Reason;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.io.IOUtils;
import org.snakeyaml.engine.v2.api.LoadSettings;
import org.snakeyaml.engine.v2.api.YamlUnicodeReader;
import org.snakeyaml.engine.v2.common.Anchor;
import org.snakeyaml.engine.v2.composer.Composer;
import org.snakeyaml.engine.v2.exceptions.ComposerException;
import org.snakeyaml.engine.v2.exceptions.Mark;
import org.snakeyaml.engine.v2.exceptions.MarkedYamlEngineException;
import org.snakeyaml.engine.v2.exceptions.ReaderException;
import org.snakeyaml.engine.v2.exceptions.YamlEngineException;
import org.snakeyaml.engine.v2.exceptions.YamlVersionException;
import org.snakeyaml.engine.v2.nodes.MappingNode;
import org.snakeyaml.engine.v2.nodes.Node;
import org.snakeyaml.engine.v2.nodes.NodeTuple;
import org.snakeyaml.engine.v2.nodes.ScalarNode;
import org.snakeyaml.engine.v2.nodes.SequenceNode;
import org.snakeyaml.engine.v2.parser.Parser;
import org.snakeyaml.engine.v2.parser.ParserImpl;
import org.snakeyaml.engine.v2.scanner.StreamReader;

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

  /** An alias shares its anchor's value, so aliases of aliases cost no more than their text. */
  private final IdentityHashMap<Node, SettingValue> converted = new IdentityHashMap<>();

  private YamlReader(String file) {
    this.file = file;
  }

  static SettingValue read(Path path) {
    try (InputStream in = Files.newInputStream(path)) {
      byte[] bytes = in.readNBytes(MAX_BYTES + 1);
      if (bytes.length > MAX_BYTES) {
        throw DeltagateException.invalid(
            path + " is larger than 1 MiB",
            "a pipeline file may not be; split it into several pipelines");
      }
      return read(
          path.toString(),
          IOUtils.toString(new YamlUnicodeReader(new ByteArrayInputStream(bytes))));
    } catch (CharacterCodingException e) {
      throw DeltagateException.invalid(
          path + " is not UTF-8 text", "save it with the UTF-8 encoding");
    } catch (NoSuchFileException e) {
      throw DeltagateException.invalid(
          path + " does not exist", "give the path of a pipeline file");
    } catch (IOException e) {
      throw DeltagateException.invalid(
          "cannot read " + path + ": " + Reason.of(e), "give the path of a readable pipeline file");
    }
  }

  static SettingValue read(String file, String text) {
    String yaml = toYaml(text);
    LoadSettings settings =
        LoadSettings.builder()
            // With one buffer for all of it, no surrogate pair is split between two reads.

            .setBufferSize(yaml.length() + 2)
            .setMaxAliasesForCollections(MAX_ALIASES)
            .build();
    StreamReader characters = new StreamReader(settings, yaml);
    YamlReader reader = new YamlReader(file);
    try {
      return reader.document(
          reader.new ShallowComposer(settings, new ParserImpl(settings, characters)));
    } catch (ComposerException e) {
      throw reader.badAlias(e.getProblemMark());
    } catch (MarkedYamlEngineException e) {
      // The library's own message quotes the line, which may hold a password.
      throw reader.error(
          e.getProblemMark(),
          "not valid YAML: " + Objects.requireNonNullElse(e.getProblem(), "it cannot be parsed"),
          "indent with spaces, not tabs; quote a value that holds \": \" or starts with a symbol; write SQL under \"sql: |\"");
    } catch (ReaderException | YamlVersionException e) {
      throw DeltagateException.invalid(
          file + ": not valid YAML: " + Reason.of(e), "save it as plain UTF-8 text");
    } catch (YamlEngineException tooManyAliases) {
      throw reader.badAlias(characters.getMark());
    }
  }

  /**
   * A pipeline file may hold three things that the library rejects: a reference inside braces, as
   * in <code>{url: ${URL}}</code>; stray marks from a Windows tool; and JSON indented with tabs.
   */
  private static String toYaml(String text) {
    String yaml =
        Template.REFERENCE
            .matcher(text.replaceAll("\\A\uFEFF+|\\x1A\\z|\r+(?=\n)", "").replace('\r', '\n'))
            .replaceAll(
                match ->
                    Matcher.quoteReplacement(
                        "$"
                            + OPEN
                            + match.group().substring(2, match.group().length() - 1)
                            + CLOSE));
    return yaml.stripLeading().startsWith("{") ? yaml.replace('\t', ' ') : yaml;
  }

  /** The library's composer recurses without a limit, so a file of brackets would overflow it. */
  private final class ShallowComposer extends Composer {
    private int depth;

    ShallowComposer(LoadSettings settings, Parser parser) {
      super(settings, parser);
    }

    @Override
    protected SequenceNode composeSequenceNode(Optional<Anchor> anchor) {
      return nested(() -> super.composeSequenceNode(anchor));
    }

    @Override
    protected Node composeMappingNode(Optional<Anchor> anchor) {
      return nested(() -> super.composeMappingNode(anchor));
    }

    private <T> T nested(Supplier<T> collection) {
      if (depth++ > MAX_DEPTH) {
        throw error(
            parser.peekEvent().getStartMark(),
            "nested more than " + MAX_DEPTH + " levels deep",
            "check the brackets");
      }
      T node = collection.get();
      depth--;
      return node;
    }
  }

  /** The one document that is not empty. */
  private SettingValue document(Iterator<Node> documents) {
    SettingValue root = null;
    while (documents.hasNext()) {
      Node document = documents.next();
      SettingValue value = value(document);
      if (value instanceof SettingValue.Mapping mapping && mapping.entries().isEmpty()) {
        continue;
      }
      if (root != null) {
        throw error(
            document.getStartMark(),
            "a second YAML document starts here",
            "keep one pipeline in a file");
      }
      root = value;
    }
    return root == null ? new SettingValue.Mapping(Map.of(), Map.of(), 1) : root;
  }

  private SettingValue value(Node node) {
    if (node.isRecursive()) {
      throw badAlias(node.getStartMark());
    }
    SettingValue value = converted.get(node);
    if (value == null) {
      value = convert(node, line(node.getStartMark()));
      converted.put(node, value);
    }
    return value;
  }

  private SettingValue convert(Node node, int line) {
    if (node instanceof ScalarNode scalar) {
      String text = HIDDEN.matcher(scalar.getValue()).replaceAll("\\${$1}");
      return scalar.isPlain() && NULLS.contains(text)
          ? new SettingValue.Mapping(Map.of(), Map.of(), line)
          : new SettingValue.Scalar(text, line);
    }
    if (node instanceof SequenceNode sequence) {
      return new SettingValue.Sequence(
          sequence.getValue().stream().map(this::value).toList(), line);
    }
    Map<String, SettingValue> entries = new LinkedHashMap<>();
    Map<String, Integer> keyLines = new HashMap<>();
    for (NodeTuple entry : ((MappingNode) node).getValue()) {
      Optional<Mark> mark = entry.getKeyNode().getStartMark();
      if (!(entry.getKeyNode() instanceof ScalarNode key)) {
        throw error(mark, "a key must be plain text", "write it as \"name: value\"");
      }
      Integer earlier = keyLines.put(key.getValue(), line(mark));
      if (earlier != null) {
        throw error(
            mark,
            "duplicate key \"" + key.getValue() + "\", first on line " + earlier,
            "keep one of them");
      }
      SettingValue value = value(entry.getValueNode());
      if (key.getValue().equals("<<") && value instanceof SettingValue.Mapping merged) {
        merged.entries().forEach(entries::putIfAbsent);
      } else {
        entries.put(key.getValue(), value);
      }
    }
    return new SettingValue.Mapping(entries, keyLines, line);
  }

  /** The alias is not named, since it may be a password that starts with a star. */
  private DeltagateException badAlias(Optional<Mark> mark) {
    return error(
        mark,
        "an unknown alias, or more than " + MAX_ALIASES,
        "define it above with &name, or quote a value that starts with *");
  }

  private DeltagateException error(Optional<Mark> mark, String message, String hint) {
    return DeltagateException.invalid(file + ":" + line(mark) + ": " + message, hint);
  }

  private static int line(Optional<Mark> mark) {
    return mark.map(at -> at.getLine() + 1).orElse(1);
  }
}
