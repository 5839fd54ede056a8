package dev.deltagate.sql.bind;

import static java.util.Objects.requireNonNull;

import dev.deltagate.model.catalog.Catalog;
import dev.deltagate.model.catalog.Column;
import dev.deltagate.model.catalog.FunctionCatalog;
import dev.deltagate.model.catalog.FunctionDefinition;
import dev.deltagate.model.catalog.Inheritance;
import dev.deltagate.model.catalog.PlanBasis;
import dev.deltagate.model.catalog.RejectedSqlException;
import dev.deltagate.model.catalog.Resolution;
import dev.deltagate.model.catalog.Table;
import dev.deltagate.model.catalog.TableName;
import dev.deltagate.model.catalog.UserDefined;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.problem.Problem;
import dev.deltagate.sql.algebra.Lists;
import dev.deltagate.sql.expression.Collation;
import dev.deltagate.sql.syntax.From;
import dev.deltagate.sql.syntax.Refusal;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds tables, views and types among a pipeline's sources. */
public final class SourceCatalogs {
  private final SortedMap<String, Catalog> catalogs;
  private final Map<List<String>, Optional<Catalog.Entry>> found = new HashMap<>();
  private final SourceCollations collations = new SourceCollations(this::catalog);
  private final Set<String> used = new TreeSet<>();
  private final Map<String, String> encodings = new HashMap<>();
  private final List<PlanBasis.NamedType> namedTypes = new ArrayList<>();
  private final Set<TableName> views = new LinkedHashSet<>();
  private final Map<String, List<Resolution>> resolutions = new HashMap<>();

  private final Map<TableName, List<String>> calledByViews = new HashMap<>();
  private final Set<PlanBasis.Revision> revisions = new LinkedHashSet<>();
  private final Set<String> bodies = new LinkedHashSet<>();
  private final Map<TableName, Optional<Inheritance>> inheritances = new HashMap<>();
  private boolean emptyPath;

  public SourceCatalogs(Map<String, Catalog> catalogs) {
    this.catalogs = new TreeMap<>(catalogs);
  }

  /** Whether the name's first part is a source, rather than a schema. */
  public boolean startsWithSource(From.Named name) {
    List<String> parts = name.parts();
    return catalogs.containsKey(parts.get(0))
        && (parts.size() == 3 || (parts.size() == 2 && lookUp(catalogs.keySet(), parts).isEmpty()));
  }

  /** The table or view; in a view's own SQL, {@code source} is the only one to search. */
  Catalog.Entry find(From.Named name, @Nullable String source) {
    List<String> parts = name.parts();
    Set<Catalog.Entry> entries = new LinkedHashSet<>(lookUp(searched(source), parts));
    if (source == null
        && parts.size() > 1
        && catalogs.containsKey(parts.get(0))
        && (entries.isEmpty() || catalogs.size() > 1)) {
      entries.addAll(lookUp(Set.of(parts.get(0)), parts.subList(1, parts.size())));
    }
    String written = String.join(".", parts);
    if (entries.isEmpty()) {
      List<String> known =
          catalogs.values().stream().flatMap(catalog -> catalog.names().stream()).toList();
      throw new Refusal(
          name.at(),
          "relation \"" + written + "\" does not exist",
          Scope.suggestion(parts.get(parts.size() - 1), known));
    } else if (entries.size() > 1) {
      String choices =
          entries.stream()
              .map(entry -> nameOf(entry).toString())
              .collect(Collectors.joining(" or "));
      throw new Refusal(name.at(), "relation \"" + written + "\" is ambiguous", "write " + choices);
    }
    Catalog.Entry entry = entries.iterator().next();
    used.add(nameOf(entry).source());
    return entry;
  }

  Optional<Inheritance> inheritance(TableName table) {
    return inheritances.computeIfAbsent(table, name -> catalog(name.source()).inheritance(name));
  }

  /** Whether a name in a function's body is a table's or a view's. */
  boolean has(From.Named name, String source) {
    return !lookUp(Set.of(source), name.parts()).isEmpty();
  }

  /** Whether the database defines a function of this name. */
  boolean hasFunction(String name) {
    return servers(null).values().stream().anyMatch(functions -> functions.defines(name));
  }

  List<String> tableNames() {
    return read().flatMap(source -> catalog(source).names().stream()).toList();
  }

  /**
   * Refuses a view that row security filters, since inlining its SQL would show the hidden rows.
   */
  void requireSupported(Catalog.View view) {
    if (views.add(view.name())) {
      catalog(view.name().source()).hiddenRows(view).ifPresent(SourceCatalogs::refuse);
    }
  }

  List<String> userDefinedIn(Catalog.View view) {
    return calledByViews.computeIfAbsent(
        view.name(), name -> catalog(name.source()).userDefinedIn(view));
  }

  List<String> userDefinedIn(TableName table, Column generated) {
    return catalog(table.source()).userDefinedIn(table, generated);
  }

  /** The servers that could compute a call: one source's, or all with those that are read first. */
  Map<String, FunctionCatalog> servers(@Nullable String only) {
    Map<String, FunctionCatalog> servers = new LinkedHashMap<>();
    for (String source : searchOrder(only)) {
      catalog(source).functions().ifPresent(functions -> servers.put(source, functions));
    }
    return servers;
  }

  /** Notes that the plan is outdated once these functions or domains change. */
  void dependOn(String source, Set<String> names, String revision) {
    if (!names.isEmpty()) {
      revisions.add(new PlanBasis.Revision(source, names, revision));
    }
  }

  /** As the other form, and returns their present revision. */
  String dependOn(String source, Set<String> names) {
    String revision =
        names.isEmpty() ? "" : catalog(source).functions().orElseThrow().revision(names);
    dependOn(source, names, revision);
    return revision;
  }

  /** Binds a function's body. */
  <T> T inBody(FunctionDefinition function, Supplier<T> binding) {
    boolean before = emptyPath;
    emptyPath = function.is(FunctionDefinition.Trait.EMPTY_PATH) || before;
    bodies.add(function.body());
    try {
      return binding.get();
    } finally {
      emptyPath = before;
    }
  }

  /** Whether the SQL that is being bound runs with an empty search path. */
  boolean hasEmptyPath() {
    return emptyPath;
  }

  /** Refuses a generated column that holds other values than its expression gives. */
  void requireAsComputed(TableName table, Column generated) {
    catalog(table.source()).drift(table, generated).ifPresent(SourceCatalogs::refuse);
  }

  private static void refuse(Problem problem) {
    throw new Refusal(Refusal.NOWHERE, problem.message(), problem.hint());
  }

  /** The views that have been bound. */
  public List<TableName> views() {
    return List.copyOf(views);
  }

  /** What the query has taken from the catalogs. */
  public PlanBasis basis(String sql, Set<TableName> wholeTables) {
    read()
        .forEach(
            source ->
                catalog(source)
                    .functions()
                    .ifPresent(
                        functions ->
                            revisions.add(
                                new PlanBasis.Revision(
                                    source, Set.of(), functions.revision(Set.of())))));
    return new PlanBasis(
        Map.copyOf(resolutions),
        List.copyOf(namedTypes),
        List.copyOf(revisions),
        PlanBasis.wordsOf(texts(sql)),
        Set.copyOf(wholeTables));
  }

  /** The query's own SQL, and that of its views and SQL functions. */
  List<String> texts(String sql) {
    List<String> texts = new ArrayList<>(List.of(sql));
    texts.addAll(bodies);
    for (Optional<Catalog.Entry> entry : found.values()) {
      if (entry.orElse(null) instanceof Catalog.View view) {
        texts.add(view.sql());
      }
    }
    return texts;
  }

  /** The types that the query names. */
  List<SqlType> namedTypes() {
    return namedTypes.stream().map(PlanBasis.NamedType::type).toList();
  }

  Stream<String> collatedFields(SqlType composite) {
    return read().flatMap(source -> catalog(source).collatedFields(composite).stream());
  }

  /** The user-defined objects of the sources that the query has named so far. */
  Stream<UserDefined> userDefined() {
    return read().flatMap(source -> catalog(source).userDefined().stream());
  }

  /** The encodings other than UTF8 among the sources that are read so far. */
  List<String> otherEncodings() {
    return read()
        .map(source -> encodings.computeIfAbsent(source, name -> catalog(name).encoding()))
        .filter(encoding -> !encoding.equals("UTF8"))
        .toList();
  }

  private Stream<String> read() {
    return used.isEmpty() ? Stream.of(mainSource()) : used.stream();
  }

  static TableName nameOf(Catalog.Entry entry) {
    return entry instanceof Table table ? table.name() : ((Catalog.View) entry).name();
  }

  Optional<SqlType> findType(@Nullable String schema, String name) {
    if (emptyPath && schema == null && name.equals("citext")) {
      return Optional.empty();
    }
    for (String source : searchOrder(null)) {
      Optional<SqlType> type = catalog(source).findType(schema, name);
      if (type.isPresent()) {
        namedTypes.add(
            new PlanBasis.NamedType(source, schema == null ? "" : schema, name, type.get()));
        return type;
      }
    }
    return Optional.empty();
  }

  boolean knowsOrder(SqlType type) {
    return catalogs.values().stream().allMatch(catalog -> catalog.knowsOrder(type));
  }

  /** The collation of text that comes from no column: that of the first source that is read. */
  Collation defaultCollation() {
    return collations.ofDatabase(mainSource());
  }

  SourceCollations collations() {
    return collations;
  }

  /** The sources in which to look for a name: one, or all with those that are read first. */
  List<String> searchOrder(@Nullable String only) {
    return only != null
        ? List.of(only)
        : Lists.concat(List.copyOf(used), List.copyOf(catalogs.keySet()));
  }

  /**
   * Whether the server is older than PostgreSQL 16. A catalog has no version number, so we ask it
   * to describe a call of a function that 16 introduced.
   */
  boolean isBefore16() {
    try {
      catalog(mainSource()).describe("SELECT pg_catalog.pg_input_is_valid('', 'text')");
      return false;
    } catch (RejectedSqlException unknownFunction) {
      return true;
    }
  }

  private String mainSource() {
    return used.isEmpty() ? catalogs.firstKey() : used.iterator().next();
  }

  private Set<String> searched(@Nullable String source) {
    return source == null ? catalogs.keySet() : Set.of(source);
  }

  private List<Catalog.Entry> lookUp(Set<String> sources, List<String> parts) {
    List<Catalog.Entry> entries = new ArrayList<>();
    for (String source : parts.size() > 2 ? Set.<String>of() : sources) {
      found
          .computeIfAbsent(
              Lists.concat(List.of(source), parts),
              key ->
                  ask(source, parts.size() == 2 ? parts.get(0) : null, parts.get(parts.size() - 1)))
          .ifPresent(entries::add);
    }
    return entries;
  }

  /** The resolution is taken first, so that DDL in between makes the plan look outdated. */
  private Optional<Catalog.Entry> ask(String source, @Nullable String schema, String name) {
    resolutions
        .computeIfAbsent(source, unused -> new ArrayList<>())
        .add(catalog(source).resolve(schema == null ? "" : schema, name));
    return catalog(source).find(schema, name);
  }

  private Catalog catalog(String source) {
    return requireNonNull(catalogs.get(source));
  }
}
