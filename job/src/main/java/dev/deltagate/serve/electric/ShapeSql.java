package dev.deltagate.serve.electric;

import dev.deltagate.serve.copy.RowFilter;
import dev.deltagate.serve.http.HttpError;
import dev.deltagate.serve.http.QueryString;
import dev.deltagate.sql.syntax.ParsedSql;
import dev.deltagate.sql.syntax.Refusal;
import dev.deltagate.sql.syntax.Term;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Reads the SQL in a shape's parameters. None of it is ever run. */
final class ShapeSql {
  private static final String EQUALITIES =
      "use only column = value, joined by AND; put any other condition into the query";

  private ShapeSql() {}

  static List<RowFilter.Equals> equalities(String where, QueryString parameters) {
    List<RowFilter.Equals> found = new ArrayList<>();
    collect(parse("where", where), parameters, found);
    return found;
  }

  static List<String> columns(String list) {
    Term row = parse("columns", "ROW(" + list + ")");
    return (row instanceof Term.RowOf items ? items.items() : List.of(row))
        .stream()
            .map(
                item ->
                    name(item)
                        .orElseThrow(
                            () ->
                                HttpError.badRequest(
                                    "columns is not a list of names", "write it as id,total")))
            .toList();
  }

  private static Term parse(String parameter, String sql) {
    try {
      return ParsedSql.parseTermWithParameters(sql);
    } catch (Refusal e) {
      throw HttpError.badRequest(
          parameter + " cannot be read: " + e.getMessage(), "write it as in SQL");
    }
  }

  private static void collect(Term term, QueryString parameters, List<RowFilter.Equals> found) {
    if (term instanceof Term.Operation both && both.symbol().equals("and")) {
      both.operands().forEach(operand -> collect(operand, parameters, found));
    } else if (term instanceof Term.Operation equality && equality.symbol().equals("=")) {
      Term left = equality.operands().get(0);
      Term right = equality.operands().get(1);
      found.add(
          equality(left, right, parameters)
              .or(() -> equality(right, left, parameters))
              .orElseThrow(ShapeSql::unsupported));
    } else {
      throw unsupported();
    }
  }

  private static HttpError unsupported() {
    return HttpError.badRequest("this where is not supported", EQUALITIES);
  }

  private static Optional<RowFilter.Equals> equality(
      Term column, Term value, QueryString parameters) {
    return name(column)
        .filter(name -> !isParameter(name))
        .flatMap(name -> value(value, parameters).map(text -> new RowFilter.Equals(name, text)));
  }

  private static Optional<String> value(Term term, QueryString parameters) {
    if (term instanceof Term.Constant constant && constant.kind() != Term.Constant.Kind.NULL) {
      return Optional.of(constant.text());
    } else if (term instanceof Term.Operation minus
        && minus.symbol().equals("-")
        && minus.operands().size() == 1
        && minus.operands().get(0) instanceof Term.Constant number
        && number.kind() == Term.Constant.Kind.NUMBER) {
      return Optional.of("-" + number.text());
    }
    return name(term)
        .filter(ShapeSql::isParameter)
        .map(name -> "params[" + name.substring(1) + "]")
        .map(
            key ->
                parameters
                    .text(key)
                    .orElseThrow(
                        () ->
                            HttpError.badRequest(
                                key + " is missing", "give a value for each $n in where")));
  }

  private static Optional<String> name(Term term) {
    return term instanceof Term.Name name && name.parts().size() == 1
        ? Optional.of(name.parts().get(0))
        : Optional.empty();
  }

  private static boolean isParameter(String name) {
    return name.matches("\\$\\d+");
  }
}
