// In Iceberg's package, because its routes and its JSON mapper are not public.
package org.apache.iceberg.rest;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import org.apache.iceberg.jdbc.JdbcCatalog;
import org.apache.iceberg.rest.HTTPRequest.HTTPMethod;
import org.apache.iceberg.rest.responses.ConfigResponse;
import org.apache.iceberg.rest.responses.ErrorResponse;

/**
 * Serves Apache Iceberg's REST handlers over a JDBC catalog, on two ports of 127.0.0.1. The first
 * offers multi-table transactions and the second does not.
 *
 * <p>Arguments: PORT PORT [CATALOG_PROPERTY=VALUE ...]
 */
public final class RestServer {
  private record Reply(int status, Object body) {}

  private final RESTCatalogAdapter adapter;
  // The adapter checks a transaction's tables and then commits them one by one. Letting nothing
  // else run meanwhile makes that as atomic as the specification asks.
  private final ReadWriteLock isolation = new ReentrantReadWriteLock(true);

  private RestServer(RESTCatalogAdapter adapter) {
    this.adapter = adapter;
  }

  public static void main(String[] arguments) throws IOException {
    Map<String, String> properties = new HashMap<>();
    for (int i = 2; i < arguments.length; i++) {
      String[] pair = arguments[i].split("=", 2);
      properties.put(pair[0], pair[1]);
    }
    JdbcCatalog catalog = new JdbcCatalog();
    catalog.initialize("rest", properties);

    RestServer server = new RestServer(new RESTCatalogAdapter(catalog));
    server.listen(Integer.parseInt(arguments[0]), true);
    server.listen(Integer.parseInt(arguments[1]), false);
  }

  private void listen(int port, boolean transactions) throws IOException {
    HttpServer http = HttpServer.create(new InetSocketAddress("127.0.0.1", port), 512);
    http.setExecutor(Executors.newCachedThreadPool());
    http.createContext("/", exchange -> send(exchange, answer(exchange, transactions)));
    http.start();
  }

  private Reply answer(HttpExchange exchange, boolean transactions) throws IOException {
    byte[] content = exchange.getRequestBody().readAllBytes();
    HTTPMethod method = HTTPMethod.valueOf(exchange.getRequestMethod());
    String path = exchange.getRequestURI().getRawPath().substring(1);
    var match = Route.from(method, path);
    if (match == null || (match.first() == Route.COMMIT_TRANSACTION && !transactions)) {
      return failure(404, "NotFoundException", "No route for " + method + " /" + path);
    }
    Route route = match.first();

    Object body = null;
    if (route.requestClass() != null) {
      try {
        body = RESTObjectMapper.mapper().readValue(content, route.requestClass());
      } catch (IOException | RuntimeException malformed) {
        return failure(400, "BadRequestException", malformed.toString());
      }
    }

    Lock lock = route == Route.COMMIT_TRANSACTION ? isolation.writeLock() : isolation.readLock();
    lock.lock();
    try {
      Map<String, String> query = query(exchange.getRequestURI());
      Map<String, String> variables = new HashMap<>(query);
      variables.putAll(match.second());
      HTTPRequest request = adapter.buildRequest(method, path, query, Map.of(), body);
      Object result =
          adapter.handleRequest(route, variables, request, route.responseClass(), headers -> {});
      if (result instanceof ConfigResponse config && !transactions) {
        result = withoutTransactions(config);
      }
      return new Reply(result == null ? 204 : 200, result);
    } catch (RuntimeException problem) {
      ErrorResponse.Builder builder = ErrorResponse.builder();
      RESTCatalogAdapter.configureResponseFromException(problem, builder);
      ErrorResponse error = builder.build();
      if (error.code() >= 500) {
        problem.printStackTrace();
      }
      return failure(error.code(), error.type(), error.message());
    } finally {
      lock.unlock();
    }
  }

  private static ConfigResponse withoutTransactions(ConfigResponse config) {
    var others = config.endpoints().stream().filter(e -> !e.equals(Endpoint.V1_COMMIT_TRANSACTION));
    return ConfigResponse.builder()
        .withDefaults(config.defaults())
        .withOverrides(config.overrides())
        .withEndpoints(others.toList())
        .build();
  }

  private static Map<String, String> query(URI uri) {
    Map<String, String> parameters = new HashMap<>();
    if (uri.getRawQuery() != null) {
      for (String parameter : uri.getRawQuery().split("&")) {
        String[] pair = parameter.split("=", 2);
        String value = pair.length == 2 ? URLDecoder.decode(pair[1], StandardCharsets.UTF_8) : "";
        parameters.put(pair[0], value);
      }
    }
    return parameters;
  }

  private static Reply failure(int status, String type, String message) {
    return new Reply(
        status,
        ErrorResponse.builder().responseCode(status).withType(type).withMessage(message).build());
  }

  private static void send(HttpExchange exchange, Reply reply) throws IOException {
    try (exchange) {
      if (reply.body() == null || exchange.getRequestMethod().equals("HEAD")) {
        exchange.sendResponseHeaders(reply.status(), -1);
        return;
      }
      byte[] json = RESTObjectMapper.mapper().writeValueAsBytes(reply.body());
      exchange.getResponseHeaders().set("Content-Type", "application/json");
      exchange.sendResponseHeaders(reply.status(), json.length);
      exchange.getResponseBody().write(json);
    }
  }
}
