package dev.deltagate.sql.expression;

import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import java.io.Serializable;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** An expression. {@link Scalars} builds them. */
public sealed interface Scalar extends Serializable {
  SqlType type();

  default List<Scalar> operands() {
    return List.of();
  }

  default boolean is(ScalarOperator.SpecialForm form) {
    return this instanceof Operation operation && operation.operator() == form;
  }

  /** A column. Its collation is used only during binding, and is null in the final plan. */
  record Variable(int id, SqlType type, @Nullable Collation collation) implements Scalar {}

  /** A constant. */
  record Literal(Value value, SqlType type) implements Scalar {}

  /** An operator applied to operands. */
  record Operation(ScalarOperator operator, List<Scalar> operands, SqlType type) implements Scalar {
    public Operation {
      operands = List.copyOf(operands);
    }
  }

  /** Whether this or any expression inside it passes the test. */
  default boolean contains(Predicate<Scalar> test) {
    return test.test(this) || operands().stream().anyMatch(operand -> operand.contains(test));
  }

  /** The variables, in order of first use. */
  default Set<Variable> variables() {
    Set<Variable> found = new LinkedHashSet<>();
    addVariables(found);
    return found;
  }

  private void addVariables(Set<Variable> found) {
    if (this instanceof Variable variable) {
      found.add(variable);
    }
    operands().forEach(operand -> operand.addVariables(found));
  }

  default boolean uses(Collection<Variable> variables) {
    return contains(scalar -> scalar instanceof Variable variable && variables.contains(variable));
  }

  /** Whether it fails for ordinary values, as a division does. See the package's description. */
  default boolean mayRaise() {
    return contains(
        scalar ->
            scalar instanceof Operation operation
                && (operation.operator() instanceof ScalarOperator.Call call
                    ? call.mayRaise()
                    : operation.operator() instanceof ScalarOperator.Quantifier each
                        ? each.test().mayRaise()
                        : scalar.isRemote()));
  }

  default boolean isRemote() {
    return this instanceof Operation operation
        && operation.operator() instanceof ScalarOperator.Remote;
  }

  default boolean isClock() {
    return this instanceof Operation operation
        && operation.operator() instanceof ScalarOperator.Clock;
  }

  /**
   * Whether it reads the clock or calls the server, so that a row alone does not give its value.
   */
  default boolean needsState() {
    return contains(scalar -> scalar.isClock() || scalar.isRemote());
  }

  /** Whether the tree has more nodes than the limit. It stops counting there. */
  default boolean isLargerThan(int limit) {
    int[] seen = {0};
    return contains(scalar -> ++seen[0] > limit);
  }

  /** Replaces the outermost expressions for which the function has a replacement. */
  default Scalar replace(Function<Scalar, @Nullable Scalar> replacement) {
    Scalar replaced = replacement.apply(this);
    if (replaced != null) {
      return replaced;
    }
    return this instanceof Operation operation
        ? new Operation(
            operation.operator(),
            operands().stream().map(operand -> operand.replace(replacement)).toList(),
            type())
        : this;
  }

  default Scalar substitute(Map<Variable, ? extends Scalar> values) {
    return replace(scalar -> scalar instanceof Variable variable ? values.get(variable) : null);
  }
}
