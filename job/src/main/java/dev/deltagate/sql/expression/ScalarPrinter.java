package dev.deltagate.sql.expression;

import dev.deltagate.model.value.Value;
import dev.deltagate.model.value.ValueText;
import dev.deltagate.sql.expression.ScalarOperator.SpecialForm;
import dev.deltagate.sql.function.Casts;
import dev.deltagate.sql.function.JsonKeyOrder;
import dev.deltagate.sql.function.PlanFunctions;
import dev.deltagate.sql.function.Signature;
import dev.deltagate.sql.function.TypeRules;
import java.util.List;
import java.util.function.IntFunction;

/**
 * Prints expressions much as SQL does.
 *
 * @param complete whether to show every type, so that different expressions never print alike
 */
record ScalarPrinter(IntFunction<String> names, boolean complete) {
  String print(Scalar scalar) {
    return complete ? nested(scalar) : bare(scalar);
  }

  private String nested(Scalar scalar) {
    // The check for key order changes no value. Leaving it out keeps the fingerprints of plans that
    // were stored before it existed.
    if (scalar instanceof Scalar.Operation check
        && check.operator() instanceof ScalarOperator.Call call
        && call.signature().name().equals(JsonKeyOrder.CHECK)) {
      return nested(check.operands().get(0));
    }
    String text = bare(scalar);
    boolean loose = scalar instanceof Scalar.Operation operation && isLoose(operation);
    return (loose ? "(" + text + ")" : text) + (complete ? "::" + scalar.type() : "");
  }

  private String bare(Scalar scalar) {
    if (scalar instanceof Scalar.Variable variable) {
      return names.apply(variable.id());
    } else if (scalar instanceof Scalar.Literal literal) {
      return literal(literal);
    }
    ScalarOperator operator = ((Scalar.Operation) scalar).operator();
    List<String> nested = scalar.operands().stream().map(this::nested).toList();
    if (operator instanceof SpecialForm form) {
      return form(form, nested);
    } else if (operator instanceof ScalarOperator.Quantifier each) {
      String element = (each.all() ? "ALL (" : "ANY (") + nested.get(1) + ")";
      return new ScalarPrinter(List.of(nested.get(0), element)::get, complete).bare(each.test());
    } else if (operator instanceof ScalarOperator.Call call) {
      int revision = complete ? FunctionRevisions.of(call.signature(), scalar.operands()) : 0;
      return call(call.signature(), nested) + (revision == 0 ? "" : "@" + revision);
    } else if (operator instanceof ScalarOperator.Remote remote) {
      return remote.sql(nested::get);
    }
    return scalar.isClock() ? "now()" : nested.get(0);
  }

  private static String literal(Scalar.Literal literal) {
    if (literal.value() == Value.NULL) {
      return "NULL";
    } else if (literal.value() instanceof Value.Bool truth) {
      return truth.name();
    }
    String text = ValueText.format(literal.type(), literal.value());
    return TypeRules.isNumber(literal.type()) ? text : "'" + text.replace("'", "''") + "'";
  }

  private String call(Signature signature, List<String> operands) {
    if (!complete && signature.name().equals(PlanFunctions.OUTCOME)) {
      return operands.get(0);
    }
    String name =
        signature.name()
            + (complete && signature.variant() != Signature.Variant.PLAIN
                ? "/" + signature.variant()
                : "");
    if (name.equals(Casts.CAST)) {
      return operands.get(0) + (complete ? "" : "::" + signature.result().displayName());
    } else if (isSymbol(name)) {
      return operands.size() == 1
          ? name + operands.get(0)
          : String.join(" " + name + " ", operands);
    }
    return name.replaceAll("[()]", "").replace(' ', '_') + "(" + String.join(", ", operands) + ")";
  }

  private String form(SpecialForm form, List<String> operands) {
    return switch (form) {
      case NOT -> "NOT " + operands.get(0);
      case IS_NULL -> operands.get(0) + " IS NULL";
      case RELABEL -> operands.get(0);
      case COALESCE, GREATEST, LEAST -> form.symbol() + "(" + String.join(", ", operands) + ")";
      case IN ->
          operands.get(0) + " IN (" + String.join(", ", operands.subList(1, operands.size())) + ")";
      case CASE -> {
        StringBuilder out = new StringBuilder("CASE");
        for (int i = 0; i < operands.size(); i++) {
          out.append(i == operands.size() - 1 ? " ELSE " : i % 2 == 0 ? " WHEN " : " THEN ")
              .append(operands.get(i));
        }
        yield out + " END";
      }
      default ->
          String.join(
              " " + (complete && form == SpecialForm.ALL_TRUE ? "AND THEN" : form.symbol()) + " ",
              operands);
    };
  }

  private static boolean isLoose(Scalar.Operation operation) {
    if (operation.operator() instanceof SpecialForm form) {
      return form.compareTo(SpecialForm.CASE) < 0 || form.compareTo(SpecialForm.RELABEL) > 0;
    }
    return operation.operator() instanceof ScalarOperator.Call call
        ? isSymbol(call.signature().name())
        : operation.operator() instanceof ScalarOperator.Quantifier;
  }

  private static boolean isSymbol(String name) {
    return !Character.isLetter(name.charAt(0)) && !name.startsWith("(");
  }
}
