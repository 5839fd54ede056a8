package dev.deltagate.settings;

import dev.deltagate.problem.DeltagateException;
import java.io.IOException;
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * A setting that may hold a password. It keeps the reference ({@code ${VAR}}, or a file's path) and
 * reads the value where it is used, so the value is in no job graph, state or log.
 */
public final class Secret implements Serializable {
  private static final long serialVersionUID = 1L;

  private final String text;
  private final Form form;

  private enum Form {
    LITERAL,
    TEMPLATE,
    FILE
  }

  private Secret(String text, Form form) {
    this.text = text;
    this.form = form;
  }

  public static Secret literal(String value) {
    return new Secret(value, Form.LITERAL);
  }

  public static Secret template(String template) {
    return new Secret(template, Form.TEMPLATE);
  }

  /** The file's content, less its last line break. */
  public static Secret file(Path path) {
    return new Secret(path.toAbsolutePath().toString(), Form.FILE);
  }

  public String reveal() {
    return switch (form) {
      case LITERAL -> text;
      case TEMPLATE -> Template.expand(text, System::getenv);
      case FILE -> readFile();
    };
  }

  private String readFile() {
    try {
      return Files.readString(Path.of(text))
          .replaceFirst("^\uFEFF", "")
          .replaceFirst("\r?\n\\z", "");
    } catch (IOException e) {
      throw DeltagateException.invalid(
          "cannot read the secret in " + text,
          "the file must be readable on every machine that runs the job");
    }
  }

  @Override
  public String toString() {
    return "(secret)";
  }
}
