package dev.deltagate.sql.algebra;

import dev.deltagate.plan.Relation;
import dev.deltagate.plan.Relation.Join.Kind;
import dev.deltagate.sql.expression.Predicates;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.expression.Scalar.Variable;
import dev.deltagate.sql.expression.ScalarOperator.SpecialForm;
import dev.deltagate.sql.expression.Scalars;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The functional dependencies among a node's columns, with NULL equal to NULL. They give a result
 * its key, and show when a join or subquery has at most one match.
 *
 * <p>Besides real columns, the rules mention <em>identities</em>: imaginary columns that number the
 * rows of a table or the groups of an aggregate. No two rows of a node have the same identities, so
 * any columns that determine those are a key. In a join of orders to customers, the order's id
 * determines the order's identity, hence its customer_id, hence the customer's identity.
 */
public final class Dependencies {
  /** Why a dependency holds. */
  private enum Basis {
    /** By a table's primary key, so it holds for that table's rows wherever they appear. */
    TABLE,
    /**
     * By a filter such as {@code region = 'EU'}, or by a row number. A result's key relies on these
     * only if it has no other, since a reader would not expect such a key.
     */
    INCIDENTAL,
    QUERY
  }

  private record Rule(Set<Integer> from, Set<Integer> to, Basis basis) {}

  private final List<Rule> rules = new ArrayList<>();
  private final Set<Integer> identity = new HashSet<>();
  private final Set<Integer> notNull = new HashSet<>();

  private Dependencies() {}

  public static Dependencies of(LogicalNode node) {
    return derive(node, new AtomicInteger());
  }

  /** Whether no two rows agree on these columns. */
  public boolean isKey(Collection<Variable> columns) {
    return closure(ids(columns), rule -> true).containsAll(identity);
  }

  public boolean isNotNull(Variable column) {
    return notNull.contains(column.id());
  }

  /** A key among the candidates that has no column to spare, preferring earlier ones. */
  public Optional<List<Variable>> key(List<Variable> candidates) {
    return Stream.<Predicate<Rule>>of(rule -> rule.basis() != Basis.INCIDENTAL, rule -> true)
        .filter(usable -> closure(ids(candidates), usable).containsAll(identity))
        .findFirst()
        .map(usable -> reduce(List.of(), candidates, identity, usable));
  }

  /**
   * The order, with enough columns appended that rows tie only if they are equal in every column. A
   * plan can hold two copies of one top-k that keep different columns, and this makes both pick the
   * same rows.
   */
  public List<LogicalNode.SortKey> withTieBreakers(
      List<Variable> partition, List<LogicalNode.SortKey> order, List<Variable> columns) {
    List<Variable> given =
        Lists.concat(partition, order.stream().map(LogicalNode.SortKey::column).toList());
    List<Variable> more = reduce(given, columns, ids(columns), rule -> true);
    return Lists.concat(
        order, more.stream().map(column -> new LogicalNode.SortKey(column, false, false)).toList());
  }

  /** Those of the columns that may differ between rows that agree on the given ones. */
  public List<Variable> notDeterminedBy(List<Variable> given, List<Variable> columns) {
    Set<Integer> known = closure(ids(given), rule -> true);
    return columns.stream().filter(column -> !known.contains(column.id())).toList();
  }

  /** The other columns of the tables whose primary keys are among the given columns. */
  public List<Variable> followingFromPrimaryKeys(List<Variable> given, List<Variable> columns) {
    Set<Integer> known = closure(ids(given), rule -> rule.basis() == Basis.TABLE);
    return columns.stream()
        .filter(column -> known.contains(column.id()) && !given.contains(column))
        .toList();
  }

  private List<Variable> reduce(
      List<Variable> given, List<Variable> candidates, Set<Integer> goal, Predicate<Rule> usable) {
    List<Variable> kept = new ArrayList<>(candidates);
    for (int i = kept.size() - 1; i >= 0; i--) {
      Variable spare = kept.remove(i);
      if (!closure(ids(Lists.concat(given, kept)), usable).containsAll(goal)) {
        kept.add(i, spare);
      }
    }
    return kept;
  }

  private Set<Integer> closure(Set<Integer> start, Predicate<Rule> usable) {
    Set<Integer> known = new HashSet<>(start);
    for (boolean grew = true; grew; ) {
      grew = false;
      for (Rule rule : rules) {
        grew |= usable.test(rule) && known.containsAll(rule.from()) && known.addAll(rule.to());
      }
    }
    return known;
  }

  private static Dependencies derive(LogicalNode node, AtomicInteger identities) {
    if (node instanceof LogicalNode.Join join) {
      return join(join, derive(join.left(), identities), derive(join.right(), identities));
    } else if (node instanceof LogicalNode.Apply apply) {
      Dependencies left = derive(apply.join().left(), identities);
      return join(apply.join(), left, derive(apply.join().right(), identities).perRowOf(left));
    }
    boolean inherits =
        node instanceof LogicalNode.Unary
            && !(node instanceof LogicalNode.Recursion)
            && !(node instanceof LogicalNode.Aggregate aggregate && aggregate.total());
    Dependencies facts = inherits ? derive(node.inputs().get(0), identities) : new Dependencies();
    if (node instanceof LogicalNode.Filter filter) {
      facts.assume(filter.predicate(), filter.outputs());
    } else if (node instanceof LogicalNode.Compute compute) {
      facts.addComputed(compute);
    } else if (node instanceof LogicalNode.TopK top) {
      facts.addRanked(top);
    } else if (node instanceof LogicalNode.Window window) {
      facts.add(
          facts.identity,
          ids(window.calls().stream().map(LogicalNode.WindowCall::result).toList()),
          Basis.QUERY);
    } else {
      facts.addRows(node, identities.decrementAndGet());
    }
    return facts;
  }

  /** Adds the rules of a node whose rows are not simply its input's. They get a new identity. */
  private void addRows(LogicalNode node, int row) {
    Set<Integer> rows = Set.of(row);
    if (node instanceof LogicalNode.Scan scan) {
      addTable(scan, rows);
    } else if (node instanceof LogicalNode.Aggregate aggregate) {
      identity.clear();
      add(ids(aggregate.groups()), rows, Basis.QUERY);
    } else if (node instanceof LogicalNode.Shared shared) {
      shared.subquery().key(shared).ifPresent(key -> add(ids(key), rows, Basis.QUERY));
      notNull.addAll(ids(shared.subquery().notNull(shared)));
    } else if (node instanceof LogicalNode.Recursion recursion && recursion.distinct()) {
      add(ids(recursion.columns()), rows, Basis.QUERY);
    } else if (node instanceof LogicalNode.Expand expand) {
      add(union(identity, Set.of(expand.ordinality().id())), rows, Basis.QUERY);
    } else if (LogicalNodes.isSingleRow(node)) {
      add(Set.of(), rows, Basis.QUERY);
    }
    add(
        rows,
        union(identity, ids(node.outputs())),
        node instanceof LogicalNode.Scan ? Basis.TABLE : Basis.QUERY);
    identity.add(row);
    notNull.add(row);
  }

  private void addTable(LogicalNode.Scan scan, Set<Integer> rows) {
    Map<String, Integer> byName = new HashMap<>();
    for (int i = 0; i < scan.columns().size(); i++) {
      byName.put(scan.columns().get(i).name(), scan.outputs().get(i).id());
    }
    for (List<String> key : List.of(scan.table().primaryKey(), scan.table().identity())) {
      if (!key.isEmpty() && byName.keySet().containsAll(key)) {
        Set<Integer> columns = key.stream().map(byName::get).collect(Collectors.toSet());
        add(columns, rows, Basis.TABLE);
        notNull.addAll(columns);
      }
    }
  }

  private void addComputed(LogicalNode.Compute compute) {
    List<Variable> local = compute.input().outputs();
    add(identity, ids(compute.columns()), Basis.QUERY);
    for (int i = 0; i < compute.columns().size(); i++) {
      Variable column = compute.columns().get(i);
      Scalar value = Scalars.stripRelabelling(compute.values().get(i));
      equate(column, value, local, Basis.QUERY);
      if (value instanceof Variable source && local.contains(source)) {
        equate(source, column, List.of(column), Basis.QUERY);
      }
    }
  }

  private void addRanked(LogicalNode.TopK top) {
    Set<Integer> partition = ids(top.partition());
    add(identity, Set.of(top.rank().id()), Basis.QUERY);
    if (top.ranking() == Relation.TopK.Ranking.ROW_NUMBER) {
      add(union(partition, Set.of(top.rank().id())), identity, Basis.INCIDENTAL);
      if (top.limit() <= 1) {
        add(partition, identity, Basis.QUERY);
      }
    }
  }

  /** Adds what follows from a condition's being true. */
  private void assume(Scalar condition, List<Variable> local) {
    for (Scalar conjunct : Predicates.conjuncts(condition)) {
      for (int side = 0;
          side < 2 && (conjunct.is(SpecialForm.EQUAL) || conjunct.is(SpecialForm.NOT_DISTINCT));
          side++) {
        if (conjunct.operands().get(side) instanceof Variable column && local.contains(column)) {
          equate(column, conjunct.operands().get(1 - side), local, Basis.INCIDENTAL);
          if (conjunct.is(SpecialForm.EQUAL)) {
            notNull.add(column.id());
          }
        }
      }
    }
  }

  /**
   * Records that a column is determined by the columns in an expression. That does not hold if one
   * of those has several spellings: 1.0 equals 1.00, but their casts to text differ.
   */
  private void equate(Variable column, Scalar value, List<Variable> local, Basis ifFixed) {
    List<Variable> sources = value.variables().stream().filter(local::contains).toList();
    if (value instanceof Variable
        || sources.stream().allMatch(source -> source.type().hasOneSpelling())) {
      add(ids(sources), Set.of(column.id()), sources.isEmpty() ? ifFixed : Basis.QUERY);
    }
  }

  /**
   * Weakens a correlated subquery's rules to hold across all outer rows: each now also needs the
   * outer row's identity. A subquery with LIMIT 1 has one row for each outer row, not one in all.
   */
  private Dependencies perRowOf(Dependencies outer) {
    rules.replaceAll(
        rule ->
            rule.basis() == Basis.TABLE
                ? rule
                : new Rule(union(rule.from(), outer.identity), rule.to(), Basis.QUERY));
    return this;
  }

  private static Dependencies join(LogicalNode.Join join, Dependencies left, Dependencies right) {
    if (!join.emitsRight()) {
      left.add(left.identity, ids(join.outputs()), Basis.QUERY);
      return left;
    }
    Dependencies matched = new Dependencies().include(left).include(right);
    matched.assume(join.condition(), join.outputs());
    if (join.kind() == Kind.INNER) {
      return matched;
    }
    Dependencies result = new Dependencies();
    if (join.kind() == Kind.FULL) {
      return result
          .includeNullExtended(left, left.notNull)
          .includeNullExtended(right, right.notNull);
    }
    Set<Integer> neverNullIfMatched = new HashSet<>(matched.notNull);
    neverNullIfMatched.removeAll(left.notNull);
    neverNullIfMatched.removeAll(ids(join.left().outputs()));
    result.include(left).includeNullExtended(right, neverNullIfMatched);
    Set<Integer> rightRow = union(right.identity, ids(join.right().outputs()));
    result.add(union(left.identity, right.identity), rightRow, Basis.QUERY);
    if (matched.closure(left.identity, rule -> true).containsAll(right.identity)) {
      result.add(left.identity, rightRow, Basis.QUERY);
    }
    return result;
  }

  private Dependencies include(Dependencies other) {
    rules.addAll(other.rules);
    identity.addAll(other.identity);
    notNull.addAll(other.notNull);
    return this;
  }

  /**
   * Includes a side that an outer join fills with NULLs. A rule survives only if one of its
   * determining columns is never NULL in a real row; otherwise a real row could look like a filled
   * one.
   */
  private Dependencies includeNullExtended(Dependencies side, Set<Integer> neverNull) {
    side.rules.stream()
        .filter(rule -> !Collections.disjoint(rule.from(), neverNull))
        .forEach(rules::add);
    identity.addAll(side.identity);
    return this;
  }

  private void add(Set<Integer> from, Set<Integer> to, Basis basis) {
    rules.add(new Rule(Set.copyOf(from), Set.copyOf(to), basis));
  }

  private static Set<Integer> ids(Collection<Variable> variables) {
    return variables.stream().map(Variable::id).collect(Collectors.toSet());
  }

  private static Set<Integer> union(Set<Integer> first, Set<Integer> second) {
    Set<Integer> both = new HashSet<>(first);
    both.addAll(second);
    return both;
  }
}
