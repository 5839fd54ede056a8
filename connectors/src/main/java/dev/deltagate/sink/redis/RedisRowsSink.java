package dev.deltagate.sink.redis;

import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.problem.Problem;
import dev.deltagate.sink.Retries;
import dev.deltagate.sink.rows.RowStore;
import dev.deltagate.sink.rows.RowStoreSink;
import java.io.IOException;
import java.util.Optional;

/** Keeps each row of the result under a key, as a JSON string. */
record RedisRowsSink(RedisServer server, KeyTemplate template) implements RowStoreSink {
  @Override
  public String identity() {
    return server.identity(template.spelling());
  }

  @Override
  public Optional<Problem> misfit(ResultSchema schema) {
    return RowStoreSink.super.misfit(schema).or(() -> template.misfit(schema));
  }

  @Override
  public RowStore connect(Retries retries) throws IOException {
    return new RedisRows(server, template);
  }
}
