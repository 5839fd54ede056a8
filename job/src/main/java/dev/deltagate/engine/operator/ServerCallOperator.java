package dev.deltagate.engine.operator;

import dev.deltagate.engine.exchange.RowOutput;
import dev.deltagate.engine.state.Cell;
import dev.deltagate.engine.state.Corruption;
import dev.deltagate.engine.state.Store;
import dev.deltagate.model.catalog.FunctionServer;
import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.value.DataException;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.RowBuilder;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import dev.deltagate.model.value.ValueText;
import dev.deltagate.plan.Expression;
import dev.deltagate.plan.Relation;
import dev.deltagate.plan.ServerFunction;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The server is asked once for each set of arguments, and its answer is kept while any row has
 * them. A row is therefore retracted with the answer that it was emitted with, even if the function
 * would now give another. Rows without an answer wait for a batch to fill, or for the tick to end.
 */
final class ServerCallOperator implements IncrementalOperator {
  private static final int BATCH_ROWS = 1000;
  private static final int BATCH_BYTES = 4 << 20;

  private record Waiting(Row row, long weight) {}

  /** The rows that wait for one answer. */
  @SuppressWarnings("ArrayRecordComponent") // Neither compared nor changed.
  private record Question(int bucket, byte[] key, Row arguments, List<Waiting> rows) {}

  private final Store store;
  private final long space;
  private final RowOutput output;
  private final ServerFunction function;
  private final FunctionServer server;
  private final List<SqlType> types;
  private final List<Expression.Evaluator> arguments;
  private final Map<ByteBuffer, Question> questions = new LinkedHashMap<>();
  private int waitingRows;
  private long waitingBytes;

  ServerCallOperator(
      Relation.ServerCall call, Store store, long space, FunctionServer server, RowOutput output) {
    this.store = store;
    this.space = space;
    this.output = output;
    this.function = call.function();
    this.server = server;
    this.types = call.arguments().stream().map(Expression::type).toList();
    this.arguments = call.arguments().stream().map(Expression::compile).toList();
  }

  @Override
  public void apply(int port, int bucket, byte[] key, Row row, long weight) {
    Question question = questions.get(ByteBuffer.wrap(key));
    if (question == null) {
      Cell cell = store.cell(space, bucket, key);
      byte[] stored = cell.value();
      if (stored != null) {
        ByteReader in = new ByteReader(stored);
        emit(cell, in.readUnsigned(), Row.wrap(in.readSized()), List.of(new Waiting(row, weight)));
        return;
      }
      try {
        question = new Question(bucket, key, asText(row), new ArrayList<>());
      } catch (DataException e) {
        emit(cell, 0, failure(e.getMessage()), List.of(new Waiting(row, weight)));
        return;
      }
      questions.put(ByteBuffer.wrap(key), question);
      waitingBytes += question.arguments.bytes().length;
    }
    question.rows.add(new Waiting(row, weight));
    waitingBytes += row.bytes().length;
    if (++waitingRows >= BATCH_ROWS || waitingBytes >= BATCH_BYTES) {
      flush();
    }
  }

  @Override
  public void flush() {
    if (questions.isEmpty()) {
      return;
    }
    List<Question> asked = List.copyOf(questions.values());
    List<FunctionServer.Answer> answers =
        server.compute(
            function.sql(), types.size(), asked.stream().map(Question::arguments).toList());
    questions.clear();
    waitingRows = 0;
    waitingBytes = 0;
    for (int i = 0; i < asked.size(); i++) {
      Question question = asked.get(i);
      emit(
          store.cell(space, question.bucket, question.key),
          0,
          outcome(answers.get(i)),
          question.rows);
    }
  }

  private Row asText(Row row) {
    RowBuilder texts = new RowBuilder();
    for (int i = 0; i < types.size(); i++) {
      Value value = arguments.get(i).evaluate(row);
      texts.add(value == Value.NULL ? value : Value.of(ValueText.format(types.get(i), value)));
    }
    return texts.build();
  }

  private Row outcome(FunctionServer.Answer answer) {
    String text = answer.text();
    try {
      return answer.error() != null
          ? failure(answer.error())
          : Row.of(text == null ? Value.NULL : ValueText.parse(function.type(), text), Value.NULL);
    } catch (DataException unreadable) {
      return failure(unreadable.getMessage());
    }
  }

  private static Row failure(@Nullable String message) {
    return Row.of(Value.NULL, Value.of(String.valueOf(message)));
  }

  private void emit(Cell cell, long usedBy, Row outcome, List<Waiting> rows) {
    long count = usedBy;
    for (Waiting waiting : rows) {
      count += waiting.weight;
      if (count < 0) {
        throw Corruption.of("a row was retracted for which the server's answer is not kept");
      }
      output.emit(waiting.row.concat(outcome), waiting.weight);
    }
    store.set(
        cell,
        count == 0
            ? null
            : new ByteWriter().writeUnsigned(count).writeSized(outcome.bytes()).toArray());
  }
}
