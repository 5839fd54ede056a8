package dev.deltagate.run;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.deltagate.config.PipelineDefinition;
import dev.deltagate.config.PipelineFile;
import dev.deltagate.problem.Problem;
import dev.deltagate.sandbox.LocalPostgres;
import dev.deltagate.settings.Settings;
import dev.deltagate.testing.Library;
import dev.deltagate.testing.TestDatabase;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ClusterRunTest {
  /** After a JobManager failover the job is planned again, and giving up would end it for good. */
  @Test
  void aJobManagerWaitsForADatabaseThatIsDown(@TempDir Path folder) throws Exception {
    try (LocalPostgres server = LocalPostgres.start();
        TestDatabase database = TestDatabase.create(server, "")) {
      database.execute(Library.SCHEMA);
      database.disconnect();
      PipelineDefinition definition =
          PipelineFile.read(Settings.load(Library.project(folder, database).file()));
      server.crash();
      List<Problem> warnings = new ArrayList<>();
      RunObserver restartOnWarning =
          new RunObserver() {
            @Override
            public void warning(Problem warning) {
              warnings.add(warning);
              server.resume();
            }
          };

      assertThatThrownBy(
              () -> ClusterRun.plan(definition, RunRequest.PLAIN, false, restartOnWarning))
          .hasMessageContaining("cannot reach");
      try (CompiledPipeline compiled =
          ClusterRun.plan(definition, RunRequest.PLAIN, true, restartOnWarning)) {
        assertThat(compiled.dataflow().queries()).hasSize(3);
      }
      assertThat(warnings).singleElement().asString().contains("cannot reach", "trying again");
    }
  }
}
