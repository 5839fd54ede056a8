package dev.deltagate.sql.expression;

import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.RowBuilder;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import dev.deltagate.model.value.ValueOrder;
import dev.deltagate.plan.Expression.Evaluator;
import dev.deltagate.sql.expression.ScalarOperator.SpecialForm;
import dev.deltagate.sql.function.Arguments;
import dev.deltagate.sql.function.Routine;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;

/**
 * Compiles an expression to closures, so that operators and types are looked at once, not for each
 * row.
 */
final class Evaluators {
  private static final Value TRUE = Value.Bool.TRUE;
  private static final Value FALSE = Value.Bool.FALSE;
  private static final Value NULL = Value.NULL;

  private Evaluators() {}

  static Evaluator compile(Scalar scalar) {
    if (scalar instanceof Scalar.Variable variable) {
      int index = variable.id();
      return row -> row.get(index);
    } else if (scalar instanceof Scalar.Literal literal) {
      Value value = literal.value();
      return row -> value;
    }
    ScalarOperator operator = ((Scalar.Operation) scalar).operator();
    Evaluator[] operands =
        scalar.operands().stream().map(Evaluators::compile).toArray(Evaluator[]::new);
    if (operator instanceof SpecialForm form) {
      return form(form, scalar.operands().get(0).type(), operands);
    } else if (operator instanceof ScalarOperator.Call call) {
      return call(call, operands);
    } else if (operator instanceof ScalarOperator.Quantifier each) {
      return quantifier(compile(each.test()), each.all(), operands[0], operands[1]);
    } else if (!(operator instanceof ScalarOperator.Collate)) {
      throw new IllegalArgumentException(operator + " needs an operator of its own");
    }
    return operands[0];
  }

  private static Evaluator form(SpecialForm form, SqlType type, Evaluator[] operands) {
    Evaluator first = operands[0];
    return switch (form) {
      case AND -> connective(operands, FALSE, TRUE);
      case OR -> connective(operands, TRUE, FALSE);
      case ALL_TRUE -> allTrue(operands);
      case NOT ->
          row -> {
            Value value = first.evaluate(row);
            return value == NULL ? NULL : Value.of(value == FALSE);
          };
      case IS_NULL -> row -> Value.of(first.evaluate(row) == NULL);
      case CASE -> choice(operands);
      case COALESCE -> coalesce(operands);
      case GREATEST -> extreme(operands, ValueOrder.of(type));
      case LEAST -> extreme(operands, ValueOrder.of(type).reversed());
      case RELABEL -> first;
      case IN -> membership(type, operands);
      default -> comparison(form, type, first, operands[1]);
    };
  }

  private static Evaluator call(ScalarOperator.Call call, Evaluator[] operands) {
    Routine.Body body = call.signature().routine().body();
    Arguments arguments = new Arguments(call.signature());
    boolean strict = call.strict();
    return row -> {
      for (int i = 0; i < operands.length; i++) {
        Value value = operands[i].evaluate(row);
        if (strict && value == NULL) {
          return NULL;
        }
        arguments.set(i, value);
      }
      return body.apply(arguments);
    };
  }

  private static Evaluator connective(Evaluator[] operands, Value decisive, Value neutral) {
    return row -> {
      Value result = neutral;
      for (Evaluator operand : operands) {
        Value value = operand.evaluate(row);
        if (value.equals(decisive)) {
          return value;
        }
        result = value == NULL ? NULL : result;
      }
      return result;
    };
  }

  private static Evaluator allTrue(Evaluator[] operands) {
    return row -> {
      for (Evaluator operand : operands) {
        if (operand.evaluate(row) != Value.Bool.TRUE) {
          return FALSE;
        }
      }
      return TRUE;
    };
  }

  private static Evaluator choice(Evaluator[] operands) {
    return row -> {
      for (int i = 0; i + 1 < operands.length; i += 2) {
        if (operands[i].evaluate(row) == Value.Bool.TRUE) {
          return operands[i + 1].evaluate(row);
        }
      }
      return operands[operands.length - 1].evaluate(row);
    };
  }

  private static Evaluator coalesce(Evaluator[] operands) {
    return row -> {
      Value value = NULL;
      for (int i = 0; i < operands.length && value == NULL; i++) {
        value = operands[i].evaluate(row);
      }
      return value;
    };
  }

  private static Evaluator extreme(Evaluator[] operands, Comparator<Value> order) {
    return row -> {
      Value best = NULL;
      for (Evaluator operand : operands) {
        Value value = operand.evaluate(row);
        best = value != NULL && (best == NULL || order.compare(value, best) > 0) ? value : best;
      }
      return best;
    };
  }

  private static Evaluator membership(SqlType type, Evaluator[] operands) {
    Set<Value> members =
        type.hasOneSpelling() ? new HashSet<>() : new TreeSet<>(ValueOrder.of(type));
    List<Value> listed =
        Arrays.stream(operands).skip(1).map(literal -> literal.evaluate(Row.EMPTY)).toList();
    listed.stream().filter(value -> value != NULL).forEach(members::add);
    Value absent = listed.contains(NULL) ? NULL : FALSE;
    return row -> {
      Value value = operands[0].evaluate(row);
      return value == NULL ? NULL : members.contains(value) ? TRUE : absent;
    };
  }

  private static Evaluator comparison(
      SpecialForm form, SqlType type, Evaluator left, Evaluator right) {
    Comparator<Value> order = ValueOrder.of(type);
    boolean byContent = !form.isOrdering() && type.hasOneSpelling();
    return row -> {
      Value first = left.evaluate(row);
      Value second = right.evaluate(row);
      if (first == NULL || second == NULL) {
        return form == SpecialForm.NOT_DISTINCT ? Value.of(first.equals(second)) : NULL;
      }
      return Value.of(
          form.holds(!byContent ? order.compare(first, second) : first.equals(second) ? 0 : 1));
    };
  }

  private static Evaluator quantifier(
      Evaluator test, boolean all, Evaluator operand, Evaluator array) {
    RowBuilder pair = new RowBuilder();
    Value decisive = Value.of(!all);
    return row -> {
      Value value = operand.evaluate(row);
      if (!(array.evaluate(row) instanceof Value.Array elements)) {
        return NULL;
      }
      Value result = Value.of(all);
      for (Value element : elements.elements()) {
        Value outcome = test.evaluate(pair.add(value).add(element).build());
        if (outcome.equals(decisive)) {
          return outcome;
        }
        result = outcome == NULL ? NULL : result;
      }
      return result;
    };
  }
}
