#pragma once

#include <functional>
#include <list>
#include <thread>

#include "net/http.h"

namespace reble {

// Just enough HTTP/1.1 for one known client in this process. Listens on 127.0.0.1 alone.
class LoopbackServer {
 public:
  // The request's `url` is its path and query, and its headers' names are in lower case.
  using Handler = std::function<HttpResponse(const HttpRequest&)>;

  // A request whose Authorization header lacks `password` ends its connection, with its body
  // unread.
  LoopbackServer(std::string password, Handler handler);
  LoopbackServer(const LoopbackServer&) = delete;
  LoopbackServer& operator=(const LoopbackServer&) = delete;
  ~LoopbackServer();

  [[nodiscard]] int port() const { return port_; }

 private:
  struct Client {
    int socket = -1;
    std::atomic<bool> is_done = false;
    std::jthread thread;
  };

  void accept_clients();
  void serve(int socket) const;

  std::string password_;
  Handler handler_;
  int listener_ = -1;
  int port_ = 0;
  std::list<Client> clients_;  // Only the acceptor touches it while that runs.
  std::jthread acceptor_;
};

}  // namespace reble
