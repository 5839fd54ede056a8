package dev.deltagate.sql.expression;

import dev.deltagate.model.value.SqlType;
import dev.deltagate.plan.JvmTable;
import dev.deltagate.sql.expression.ScalarOperator.SpecialForm;
import dev.deltagate.sql.function.ArrayFunctions;
import dev.deltagate.sql.function.Casts;
import dev.deltagate.sql.function.JsonRecords;
import dev.deltagate.sql.function.Signature;
import dev.deltagate.sql.function.TypeRules;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;

/**
 * Finds the JVM's tables that an expression depends on. A call that was folded to a constant
 * depends on none: its value is in the plan, so a new value is a new fingerprint.
 */
final class JvmTableUse {
  private JvmTableUse() {}

  static Set<JvmTable> of(Scalar scalar) {
    Set<JvmTable> tables = EnumSet.noneOf(JvmTable.class);
    add(scalar, tables);
    return tables;
  }

  private static void add(Scalar scalar, Set<JvmTable> tables) {
    if (!(scalar instanceof Scalar.Operation operation)) {
      return;
    }
    List<Scalar> operands = operation.operands();
    operands.forEach(operand -> add(operand, tables));
    if (operation.operator() instanceof ScalarOperator.Quantifier each) {
      add(each.test(), tables);
    } else if (operation.operator() instanceof ScalarOperator.Call call) {
      if (PatternAnalysis.usesUnicode(call.signature(), operands)) {
        tables.add(JvmTable.UNICODE);
      } else if (usesZones(call.signature(), operands)) {
        tables.add(JvmTable.TIME_ZONES);
      }
    }
    if (compares(operation.operator())
        && operands.stream().map(Scalar::type).anyMatch(JvmTable::foldsCase)) {
      tables.add(JvmTable.UNICODE);
    }
  }

  private static boolean compares(ScalarOperator operator) {
    if (operator instanceof ScalarOperator.Call call) {
      String name = call.signature().name();
      return name.matches("@>|<@|&&|array_(position|remove|replace)")
          || name.equals(ArrayFunctions.DISTINCT);
    }
    return operator instanceof SpecialForm form
        && (form.isComparison()
            || form == SpecialForm.IN
            || form == SpecialForm.GREATEST
            || form == SpecialForm.LEAST);
  }

  private static boolean usesZones(Signature signature, List<Scalar> operands) {
    return switch (signature.name()) {
      case "timezone" -> mayNameRegion(operands.get(0));
      case "date_trunc" -> operands.size() == 3 && mayNameRegion(operands.get(2));
      case Casts.CAST -> isText(operands.get(0).type()) && holdsInstants(signature.result());
      case JsonRecords.FROM_ARRAY, JsonRecords.FROM_OBJECT -> holdsInstants(signature.result());
      default -> false;
    };
  }

  /** Every region has a slash in its name; UTC and offsets have none. */
  private static boolean mayNameRegion(Scalar zone) {
    return isText(zone.type()) && !PatternAnalysis.isConstantWithout(zone, "/");
  }

  private static boolean isText(SqlType type) {
    return TypeRules.isString(type.element() == null ? type : type.elementType());
  }

  private static boolean holdsInstants(SqlType type) {
    return type.kind() == SqlType.Kind.TIMESTAMPTZ
        || type.name().equals("tstzrange")
        || (type.element() != null && holdsInstants(type.elementType()))
        || type.fields().stream().anyMatch(JvmTableUse::holdsInstants);
  }
}
