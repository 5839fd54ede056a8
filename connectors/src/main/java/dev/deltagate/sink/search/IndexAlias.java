package dev.deltagate.sink.search;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.sink.Retries;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;

/** The name that searches use, and the OpenSearch indexes that stand behind it in turn. */
final class IndexAlias {
  private static final String SUFFIX = "-deltagate-";

  /** A search that has resolved the alias needs the old index until it ends. */
  private static final Duration SEARCH_TIME = Duration.ofSeconds(1);

  /** The settings that describe one index, and cannot be given to another. */
  private static final Pattern OWN_SETTINGS =
      Pattern.compile(
          "index\\.(uuid|creation_date|provided_name|verified_before_close"
              + "|(version|history|resize|blocks|remote_store|routing\\.allocation\\.initial_recovery)\\..*)");

  /** An index that is not an alias. */
  record Concrete(String name, String uuid) {}

  private final SearchIndex index;
  private final SearchClient client;

  IndexAlias(SearchIndex index, SearchClient client) {
    this.index = index;
    this.client = client;
  }

  static boolean isMissing(SearchClient.Response response) {
    return response.errorCode().equals("index_not_found_exception");
  }

  /** The index that searches see. */
  Optional<Concrete> live() throws IOException {
    List<Concrete> found = resolve(index.name());
    if (found.size() > 1) {
      throw DeltagateException.invalid(
          index.name() + " stands for several indexes", "name one index, or an alias of one");
    }
    return found.stream().findAny();
  }

  /** Refuses a name that shows only a part of its index, since a rebuild replaces all of it. */
  void requireWholeIndex() throws IOException {
    Concrete live = live().orElse(null);
    JsonNode alias =
        live == null
            ? MissingNode.getInstance()
            : describe(live.name).path("aliases").path(index.name());
    if (alias.has("filter") || alias.has("index_routing") || alias.has("search_routing")) {
      throw DeltagateException.invalid(
          index.name() + " is an alias with a filter or routing, so it is only a part of an index",
          "give the query an index of its own");
    }
  }

  /** Whether this sink has given the index its name. */
  private boolean isOwn(Concrete concrete) {
    return concrete.name.matches(Pattern.quote(index.name() + SUFFIX) + "\\d{1,18}");
  }

  private List<Concrete> resolve(String pattern) throws IOException {
    SearchClient.Response response = client.call("GET", path(pattern) + "/_settings/index.uuid");
    return isMissing(response)
        ? List.of()
        : response.require().properties().stream()
            .map(
                each ->
                    new Concrete(
                        each.getKey(), each.getValue().at("/settings/index/uuid").asText()))
            .toList();
  }

  /** Makes an empty index like the live one, and removes those that interrupted rebuilds left. */
  Concrete createNext() throws IOException {
    requireWholeIndex();
    String prefix = index.name() + SUFFIX;
    Optional<Concrete> live = live();
    long number = System.currentTimeMillis();
    for (Concrete other : resolve(prefix + "*")) {
      if (isOwn(other)) {
        number = Math.max(number, Long.parseLong(other.name.substring(prefix.length())) + 1);
        if (!live.equals(Optional.of(other))) {
          delete(other);
        }
      }
    }
    String definition = index.definition();
    if (definition == null && live.isEmpty()) {
      // The templates that match the name itself then apply, and are copied.
      createUnlessPresent(index.name(), SearchClient.JSON.createObjectNode());
    }
    String name = prefix + number;
    client
        .callOnce(
            "PUT",
            path(name),
            definition == null ? copyOfLive() : SearchClient.JSON.readTree(definition))
        .require();
    return resolve(name).stream().findAny().orElseThrow(() -> deleted(name));
  }

  private JsonNode copyOfLive() throws IOException {
    JsonNode live = describe(index.name());
    ObjectNode copy = SearchClient.JSON.createObjectNode();
    copy.set("mappings", live.path("mappings"));
    ObjectNode settings = copy.putObject("settings");
    for (Map.Entry<String, JsonNode> setting : live.path("settings").properties()) {
      if (!OWN_SETTINGS.matcher(setting.getKey()).matches()) {
        settings.set(setting.getKey(), setting.getValue());
      }
    }
    return copy;
  }

  private JsonNode describe(String name) throws IOException {
    return client.call("GET", path(name) + "?flat_settings=true").require().elements().next();
  }

  void createUnlessPresent(String name, JsonNode definition) throws IOException {
    if (resolve(name).isEmpty()) {
      SearchClient.Response response = client.call("PUT", path(name), definition);
      if (!response.errorCode().equals("resource_already_exists_exception")) {
        response.require();
      }
    }
  }

  /**
   * Gives the name, and the live index's other aliases, to {@code next} in one step. An index that
   * the user made under another name is not deleted.
   */
  void moveTo(Concrete next) throws IOException {
    if (!resolve(next.name).contains(next)) {
      throw deleted(next.name);
    }
    refresh(next.name);
    Concrete old = live().orElse(null);
    ObjectNode request = SearchClient.JSON.createObjectNode();
    ArrayNode actions = request.putArray("actions");
    // An index that has the name itself must go in the same step.
    boolean wasAlias = old != null && !old.name.equals(index.name());
    if (old != null) {
      for (Map.Entry<String, JsonNode> alias : describe(old.name).path("aliases").properties()) {
        ObjectNode add =
            actions
                .addObject()
                .putObject("add")
                .put("index", next.name)
                .put("alias", alias.getKey());
        alias
            .getValue()
            .properties()
            .forEach(option -> add.set(option.getKey(), option.getValue()));
        if (wasAlias) {
          actions
              .addObject()
              .putObject("remove")
              .put("index", old.name)
              .put("alias", alias.getKey());
        }
      }
    }
    if (!wasAlias) {
      actions.addObject().putObject("add").put("index", next.name).put("alias", index.name());
      if (old != null) {
        actions.addObject().putObject("remove_index").put("index", old.name);
      }
    }
    client.callOnce("POST", "/_aliases", request).require();
    if (!live().equals(Optional.of(next))) {
      throw new IOException("the alias " + index.name() + " has not moved to " + next.name);
    }
    if (old != null && isOwn(old)) {
      Retries.sleep(SEARCH_TIME);
      delete(old);
    }
  }

  void refresh(String name) throws IOException {
    if (client.call("POST", path(name) + "/_refresh").require().at("/_shards/failed").asInt() > 0) {
      throw new IOException("some shards of " + name + " could not be refreshed");
    }
  }

  private void delete(Concrete old) throws IOException {
    SearchClient.Response response = client.call("DELETE", path(old.name));
    if (!isMissing(response)) {
      response.require();
    }
  }

  private static IOException deleted(String name) {
    return new IOException("the index " + name + " was deleted while it was being built");
  }

  private static String path(String name) {
    return "/" + SearchClient.segment(name);
  }
}
