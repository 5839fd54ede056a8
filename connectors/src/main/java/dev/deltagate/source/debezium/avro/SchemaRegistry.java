package dev.deltagate.source.debezium.avro;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Reason;
import dev.deltagate.settings.Secret;
import dev.deltagate.settings.Settings;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.io.Serializable;
import java.net.URI;
import java.net.URISyntaxException;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Base64;
import java.util.HashSet;
import java.util.Set;
import org.apache.avro.AvroRuntimeException;
import org.apache.avro.NameValidator;
import org.apache.avro.Schema;
import org.jspecify.annotations.Nullable;

/** A registry with Confluent's REST API. It is only read. */
public record SchemaRegistry(
    String url, @Nullable Secret username, @Nullable Secret password, @Nullable Secret token)
    implements Serializable {
  private static final Duration PATIENCE = Duration.ofSeconds(15);
  private static final ObjectMapper JSON = new ObjectMapper();

  /** Reads the mapping under {@code schema-registry}. */
  public static SchemaRegistry from(Settings settings) {
    settings.allow(
        "url", "username", "username-file", "password", "password-file", "token", "token-file");
    String url = settings.requiredText("url").strip().replaceFirst("/+$", "");
    if (!isPlainAddress(url)) {
      throw settings.error(
          "url",
          "is not the plain address of a registry",
          "write it as http://host:8081, and give credentials as username and password, or token");
    }
    Secret username = settings.secret("username").orElse(null);
    Secret password = settings.secret("password").orElse(null);
    Secret token = settings.secret("token").orElse(null);
    if ((username == null) != (password == null) || (username != null && token != null)) {
      throw settings.error(
          "username", "and password go together, and not with token", "give both, or a token");
    }
    return new SchemaRegistry(url, username, password, token);
  }

  private static boolean isPlainAddress(String url) {
    try {
      return url.matches("https?://[^@?#]+") && new URI(url).getHost() != null;
    } catch (URISyntaxException e) {
      return false;
    }
  }

  /** Fetches a schema. An {@link IOException} is an outage, and worth another try. */
  Schema schema(int id) throws IOException {
    HttpClient client =
        HttpClient.newBuilder()
            .version(HttpClient.Version.HTTP_1_1)
            .connectTimeout(PATIENCE)
            .build();
    Schema.Parser parser =
        new Schema.Parser(NameValidator.NO_VALIDATION).setValidateDefaults(false);
    try {
      return parse(client, "/schemas/ids/" + id, parser, new HashSet<>());
    } catch (AvroRuntimeException e) {
      throw DeltagateException.failed(
          "schema %d in the registry at %s is not valid Avro: %s".formatted(id, url, Reason.of(e)),
          "set schema-registry to the registry of the connector's converter");
    }
  }

  /** Parses the schemas that one refers to before that one, so that it finds their names. */
  private Schema parse(HttpClient client, String path, Schema.Parser parser, Set<String> parsed)
      throws IOException {
    JsonNode answer = get(client, path);
    String kind = answer.path("schemaType").asText("AVRO");
    if (!kind.equals("AVRO")) {
      throw DeltagateException.failed(
          "the schema at %s%s is of the type %s".formatted(url, path, kind),
          "have the connector write with AvroConverter or JsonConverter");
    }
    for (JsonNode reference : answer.path("references")) {
      String subject =
          URLEncoder.encode(reference.path("subject").asText(), StandardCharsets.UTF_8)
              .replace("+", "%20");
      String other = "/subjects/" + subject + "/versions/" + reference.path("version").asInt();
      if (parsed.add(other)) {
        var unused = parse(client, other, parser, parsed);
      }
    }
    return parser.parse(answer.path("schema").asText());
  }

  private JsonNode get(HttpClient client, String path) throws IOException {
    HttpResponse<byte[]> response;
    try {
      response = client.send(request(path), HttpResponse.BodyHandlers.ofByteArray());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException("interrupted while asking the schema registry");
    } catch (IOException e) {
      throw new IOException(
          "the schema registry at " + url + " cannot be reached: " + Reason.of(e), e);
    }
    int status = response.statusCode();
    String answered = "the schema registry at %s answered %d for %s".formatted(url, status, path);
    if (status >= 500 || status == 408 || status == 429) {
      throw new IOException(answered);
    }
    if (status == 401 || status == 403) {
      throw DeltagateException.failed(
          answered,
          "under schema-registry, give a username and password, or a token, that may read");
    }
    JsonNode answer = status == 200 ? tree(response.body()) : JSON.missingNode();
    if (!answer.path("schema").isTextual()) {
      throw DeltagateException.failed(
          answered + ", and no schema",
          "set schema-registry to the registry of the connector's converter, which must write Confluent's wire format");
    }
    return answer;
  }

  private static JsonNode tree(byte[] body) {
    try {
      return JSON.readTree(body);
    } catch (IOException notJson) {
      return JSON.missingNode();
    }
  }

  private HttpRequest request(String path) {
    HttpRequest.Builder request = HttpRequest.newBuilder(URI.create(url + path)).timeout(PATIENCE);
    if (token != null) {
      String bearer = token.reveal();
      // The client's own complaint would show the token.
      if (!bearer.matches("\\p{Graph}+")) {
        throw DeltagateException.invalid(
            "the schema registry's token has a character that no header may have",
            "give the token alone, without spaces or line breaks");
      }
      request.header("Authorization", "Bearer " + bearer);
    } else if (username != null && password != null) {
      byte[] login = (username.reveal() + ":" + password.reveal()).getBytes(StandardCharsets.UTF_8);
      request.header("Authorization", "Basic " + Base64.getEncoder().encodeToString(login));
    }
    return request.build();
  }
}
