#pragma once

#include <functional>
#include <memory>

#include "net/http.h"

namespace reble {

// The HTTP side of EngineGateway, for one known client in this process. Listens on 127.0.0.1 alone.
class GatewayServer {
 public:
  struct Request {
    std::string method;
    std::string path;  // Decoded, as is the query.
    Properties query;
    Properties headers;  // By names in lower case.
    std::string_view body;
  };
  // Its answer is sent as it is, so it applies any range itself.
  using Handler = std::function<HttpResponse(const Request&)>;

  // A request whose Authorization header lacks `password` is refused, and ends its connection.
  GatewayServer(std::string password, Handler handler);
  GatewayServer(const GatewayServer&) = delete;
  GatewayServer& operator=(const GatewayServer&) = delete;
  // Waits for running handlers, and for no client.
  ~GatewayServer();

  [[nodiscard]] int port() const;

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace reble
