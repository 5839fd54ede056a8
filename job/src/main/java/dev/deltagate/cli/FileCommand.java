package dev.deltagate.cli;

import dev.deltagate.api.Administration;
import dev.deltagate.api.Pipeline;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** A command about the pipeline in a file. */
abstract class FileCommand implements Callable<Integer> {
  @Spec private CommandSpec command;

  @Parameters(paramLabel = "FILE", description = "The pipeline file.")
  private Path file;

  abstract void run(Administration pipeline, PrintWriter out) throws InterruptedException;

  Path file() {
    return file;
  }

  PrintWriter err() {
    return command.commandLine().getErr();
  }

  @Override
  public Integer call() throws InterruptedException {
    run(Pipeline.load(file).administration(), command.commandLine().getOut());
    return 0;
  }
}
