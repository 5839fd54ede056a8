package dev.deltagate.model.delta;

import java.util.Collection;
import java.util.stream.Collectors;

/** Words the advice to run with {@code --resend}, which many refusals end with. */
public final class ResendHint {
  private ResendHint() {}

  public static String forQueries(Collection<String> queries) {
    return withFlags(flags(queries));
  }

  public static String withFlags(String flags) {
    return "add " + flags + " to the command, to replace what the sinks hold with the whole result";
  }

  /** The flags that resend these queries, quoted for a shell. */
  public static String flags(Collection<String> queries) {
    return queries.stream()
        .map(
            query ->
                query.matches("\\w[\\w.-]*")
                    ? "--resend " + query
                    : "--resend='" + query.replace("'", "'\\''") + "'")
        .collect(Collectors.joining(" "));
  }
}
