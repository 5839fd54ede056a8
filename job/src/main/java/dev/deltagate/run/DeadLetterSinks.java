package dev.deltagate.run;

import dev.deltagate.config.PipelineDefinition;
import dev.deltagate.config.QueryDefinition;
import dev.deltagate.engine.dataflow.CompiledQuery;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Reason;
import dev.deltagate.savepoint.StateFolder;
import dev.deltagate.sink.ReceiptedSink;
import dev.deltagate.sink.SendingSink;
import dev.deltagate.sink.deadletter.DeadLetterFolder;
import dev.deltagate.sink.deadletter.Redelivery;
import dev.deltagate.sink.deadletter.RedeliveryRequest;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The sinks of a pipeline that have {@code dead-letter}. It connects to no source. */
public final class DeadLetterSinks {
  /** One of them. */
  public record Entry(String query, SendingSink sink, DeadLetterFolder folder) {
    /** Sends the waiting letters again, through the live run if there is one. */
    public Redelivery.Report redeliver() throws InterruptedException {
      if (folder.counts().waiting() == 0) {
        return new Redelivery.Report(0, 0, 0, "", "");
      }
      try {
        return RedeliveryRequest.submit(folder, sink);
      } catch (IOException e) {
        throw DeltagateException.failed(
            "cannot use the dead letters in " + folder.path() + ": " + Reason.of(e),
            "run the command as a user who may write that folder");
      }
    }
  }

  private DeadLetterSinks() {}

  static List<Entry> of(PipelineDefinition definition, StateFolder state) {
    List<Entry> entries = new ArrayList<>();
    for (QueryDefinition query : definition.queries()) {
      if (query.destinations().stream().allMatch(each -> each.deadLetterPath() == null)) {
        continue;
      }
      List<CompiledQuery.QuerySink> names =
          SinkNames.assign(
              query, state.latest().map(saved -> saved.sinksOf(query.name())).orElse(List.of()));
      for (int i = 0; i < names.size(); i++) {
        QueryDefinition.Destination destination = query.destinations().get(i);
        String name = names.get(i).name();
        DeadLetterFolder folder = folder(definition, query, i, name);
        if (folder != null && destination.sink() instanceof SendingSink sink) {
          entries.add(
              new Entry(
                  query.name(),
                  sink.storesPosition()
                      ? sink
                      : new ReceiptedSink(sink, state.receipt(RunPlan.uid(query.name(), name))),
                  folder));
        }
      }
    }
    return entries;
  }

  /** The folder of the query's sink that has this index and name, if it has one. */
  static @Nullable DeadLetterFolder folder(
      PipelineDefinition definition, QueryDefinition query, int index, String name) {
    String path = query.destinations().get(index).deadLetterPath();
    return path == null ? null : new DeadLetterFolder(path, definition.name(), query.name(), name);
  }
}
