package dev.deltagate.cli;

import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Problem;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.PrintWriter;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Objects;
import org.slf4j.LoggerFactory;
import picocli.AutoComplete;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.HelpCommand;
import picocli.CommandLine.ScopeType;

/** The {@code deltagate} command. */
@Command(
    name = "deltagate",
    description =
        "Says which rows entered, changed in or left SQL queries' results, for each PostgreSQL transaction.",
    mixinStandardHelpOptions = true,
    scope = ScopeType.INHERIT,
    versionProvider = Main.Version.class,
    exitCodeListHeading = "%nExit status:%n",
    exitCodeList = {
      "0:done",
      "1:failed while running",
      "2:bad usage or file",
      "3:refused, because going on would lose or repeat changes"
    },
    subcommands = {
      DemoCommand.class,
      RunCommand.class,
      PipelineCommands.Reload.class,
      PipelineCommands.Check.class,
      PipelineCommands.Explain.class,
      PipelineCommands.Status.class,
      ReadCommands.Rows.class,
      ReadCommands.Tail.class,
      WatchCommand.class,
      RedeliverCommand.class,
      SavepointCommands.class,
      PipelineCommands.Drop.class,
      HelpCommand.class
    })
public final class Main {
  private Main() {}

  public static void main(String[] arguments) {
    LogFile.silence();
    PrintWriter err = utf8(FileDescriptor.err);
    var unused = Signals.onOutOfMemory(err);
    System.exit(execute(utf8(FileDescriptor.out), err, arguments));
  }

  /** Runs a command, and returns its exit status. */
  public static int execute(PrintWriter out, PrintWriter err, String... arguments) {
    CommandLine completion = new CommandLine(new AutoComplete.GenerateCompletion());
    completion
        .getCommandSpec()
        .usageMessage()
        .description("Prints a completion script for bash and zsh: source <(deltagate completion)");
    return new CommandLine(new Main())
        .addSubcommand("completion", completion)
        .setOut(out)
        .setErr(err)
        .setExpandAtFiles(false)
        .setExecutionExceptionHandler((thrown, command, parsed) -> report(thrown, err))
        .execute(arguments);
  }

  private static int report(Exception thrown, PrintWriter err) {
    LoggerFactory.getLogger(Main.class).error("The command failed", thrown);
    if (thrown instanceof DeltagateException definite) {
      definite.problems().forEach(problem -> err.println("error: " + problem));
      return definite.kind().exitStatus();
    }
    err.println(
        "error: "
            + Problem.of(
                "internal error: " + thrown,
                "please report this; it was thrown at "
                    + Arrays.stream(thrown.getStackTrace())
                        .findFirst()
                        .map(String::valueOf)
                        .orElse("an unknown place")));
    return DeltagateException.Kind.FAILED.exitStatus();
  }

  private static PrintWriter utf8(FileDescriptor stream) {
    return new PrintWriter(new FileOutputStream(stream), true, StandardCharsets.UTF_8);
  }

  static final class Version implements CommandLine.IVersionProvider {
    @Override
    public String[] getVersion() {
      return new String[] {
        "deltagate "
            + Objects.requireNonNullElse(
                Main.class.getPackage().getImplementationVersion(), "(unpackaged)")
      };
    }
  }
}
