package dev.deltagate.sink;

import dev.deltagate.model.delta.Position;
import dev.deltagate.model.delta.ResendHint;
import dev.deltagate.model.delta.ResultSchema;
import java.io.Serializable;
import java.util.List;

/**
 * The query whose deltas a sink receives.
 *
 * @param resendEpoch the epoch of the resend that this run was asked for, or 0
 * @param resendFlags the flags that would get this run past a sink that the state does not fit
 */
public record SinkQuery(
    String pipeline, String query, ResultSchema schema, long resendEpoch, String resendFlags)
    implements Serializable {

  /** For a run that resends nothing. */
  public SinkQuery(String pipeline, String query, ResultSchema schema) {
    this(pipeline, query, schema, 0, ResendHint.flags(List.of(query)));
  }

  /** The same query as it was when it had these columns. */
  public SinkQuery withSchema(ResultSchema other) {
    return new SinkQuery(pipeline, query, other, resendEpoch, resendFlags);
  }

  /** How a message about one of the query's sinks begins. */
  public String subject(String identity) {
    return "query " + query + ", sink " + identity;
  }

  /** Whether this run's resend makes up for anything that a sink has lost up to here. */
  public boolean resendCovers(Position written) {
    return written.epoch() < resendEpoch;
  }

  /** The advice to resend, which ends every refusal of a sink. */
  public String resendHint() {
    return ResendHint.withFlags(resendFlags);
  }
}
