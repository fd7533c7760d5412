#include "net/loopback_server.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <format>

#include "base/error.h"

namespace reble {
namespace {

constexpr size_t kMaxHead = 1 << 16;

// Appends up to `count` bytes, and returns false at the end of the stream.
bool receive(int socket, std::string& buffer, size_t count) {
  const size_t had = buffer.size();
  ssize_t got = 0;
  buffer.resize_and_overwrite(had + count, [&](char* bytes, size_t /*size*/) {
    while ((got = recv(socket, bytes + had, count, 0)) < 0 && errno == EINTR) {
    }
    return had + std::max<ssize_t>(got, 0);
  });
  return got > 0;
}

bool send_all(int socket, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return false;
    bytes.remove_prefix(std::max<ssize_t>(sent, 0));
  }
  return true;
}

HttpRequest parse_head(std::string_view head) {
  HttpRequest request;
  for (const std::string& line : split_list(head, "\n")) {
    if (const Strings words = split(line, ' '); request.url.empty() && words.size() == 3) {
      request.method = words[0];
      request.url = words[1];
    } else if (const size_t colon = line.find(':'); colon != std::string::npos) {
      request.headers[lower(line.substr(0, colon))] = trim(line.substr(colon + 1));
    }
  }
  return request;
}

}  // namespace

LoopbackServer::LoopbackServer(std::string password, Handler handler)
    : password_(std::move(password)),
      handler_(std::move(handler)),
      listener_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof(address);
  auto* general = reinterpret_cast<sockaddr*>(&address);
  if (listener_ < 0 || bind(listener_, general, size) != 0 || listen(listener_, SOMAXCONN) != 0 ||
      getsockname(listener_, general, &size) != 0) {
    const std::string reason = std::generic_category().message(errno);
    if (listener_ >= 0) close(listener_);
    throw Error("cannot listen on 127.0.0.1, through which DuckDB reaches the object store: " +
                reason);
  }
  port_ = ntohs(address.sin_port);
  acceptor_ = std::jthread([this] { accept_clients(); });
}

LoopbackServer::~LoopbackServer() {
  shutdown(listener_, SHUT_RDWR);
  acceptor_.join();
  for (Client& client : clients_) {
    shutdown(client.socket, SHUT_RDWR);
    client.thread.join();
    close(client.socket);
  }
  close(listener_);
}

void LoopbackServer::accept_clients() {
  while (true) {
    const int socket = accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC);
    if (socket < 0 && errno == EINVAL) return;
    clients_.remove_if(
        [](const Client& client) { return client.is_done && close(client.socket) <= 0; });
    if (socket < 0) continue;
    const int on = 1;
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
    Client& client = clients_.emplace_back(socket);
    client.thread = std::jthread([this, &client] {
      serve(client.socket);
      shutdown(client.socket, SHUT_RDWR);
      client.is_done = true;
    });
  }
}

void LoopbackServer::serve(int socket) const {
  for (std::string buffer;;) {
    while (!buffer.contains("\r\n\r\n")) {
      if (buffer.size() > kMaxHead || !receive(socket, buffer, 4096)) return;
    }
    const size_t body_start = buffer.find("\r\n\r\n") + 4;
    HttpRequest request = parse_head(std::string_view(buffer).substr(0, body_start));
    if (!property(request.headers, "authorization").contains(password_) ||
        request.headers.contains("transfer-encoding"))
      return;
    if (request.headers.contains("expect")) send_all(socket, "HTTP/1.1 100 Continue\r\n\r\n");
    const size_t end =
        body_start + std::max<int64_t>(number_property(request.headers, "content-length", 0), 0);
    while (buffer.size() < end) {
      if (!receive(socket, buffer, end - buffer.size())) return;
    }
    request.body = std::string_view(buffer).substr(body_start, end - body_start);

    HttpResponse response = handler_(request);
    buffer = buffer.substr(end);
    if (request.method != "HEAD" || !response.ok())
      response.headers["content-length"] = std::to_string(response.body.size());
    std::string head = std::format("HTTP/1.1 {} -\r\n", response.status);
    for (const auto& [name, value] : response.headers)
      head += std::format("{}: {}\r\n", name, value);
    if (!send_all(socket, head + "\r\n") ||
        (request.method != "HEAD" && !send_all(socket, response.body)))
      return;
  }
}

}  // namespace reble
