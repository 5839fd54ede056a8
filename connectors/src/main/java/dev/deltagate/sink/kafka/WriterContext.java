package dev.deltagate.sink.kafka;

import java.io.IOException;
import java.lang.reflect.Proxy;
import java.util.function.Function;
import org.apache.flink.api.common.operators.MailboxExecutor;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.util.function.ThrowingRunnable;

/**
 * Flink's writer throws a rejected message's error from the task's mailbox, outside any call of
 * ours, where it would always pass for an outage. This context lets us classify it first.
 */
final class WriterContext {
  private WriterContext() {}

  static WriterInitContext classifying(
      WriterInitContext context, Function<Exception, IOException> classify) {
    Mailbox mailbox = new Mailbox(context.getMailboxExecutor(), classify);
    return (WriterInitContext)
        Proxy.newProxyInstance(
            WriterInitContext.class.getClassLoader(),
            new Class<?>[] {WriterInitContext.class},
            (proxy, method, arguments) ->
                method.getReturnType() == MailboxExecutor.class
                    ? mailbox
                    : method.invoke(context, arguments));
  }

  private record Mailbox(MailboxExecutor inner, Function<Exception, IOException> classify)
      implements MailboxExecutor {
    @Override
    public void execute(
        MailOptions options,
        ThrowingRunnable<? extends Exception> command,
        String description,
        Object... arguments) {
      inner.execute(
          options,
          () -> {
            try {
              command.run();
            } catch (Exception e) {
              throw e instanceof IOException ? classify.apply(e) : e;
            }
          },
          description,
          arguments);
    }

    @Override
    public void yield() throws InterruptedException {
      inner.yield();
    }

    @Override
    public boolean tryYield() {
      return inner.tryYield();
    }

    @Override
    public boolean shouldInterrupt() {
      return inner.shouldInterrupt();
    }
  }
}
