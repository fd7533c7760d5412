#include "storage/gateway_server.h"

#include <gmock/gmock.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <format>
#include <latch>

#include "base/threads.h"

namespace reble::test {
namespace {

HttpResponse ask_gateway(const GatewayServer& server, HttpRequest request) {
  request.url = std::format("http://127.0.0.1:{}{}", server.port(), request.url);
  request.headers.try_emplace("authorization", "Credential=open-sesame/today");
  return HttpClient({}).send(request);
}

HttpResponse no_content(const GatewayServer::Request& /*request*/) { return {.status = 204}; }

TEST(GatewayServer, ARangeIsCutOnlyByTheHandler) {
  const GatewayServer server("open-sesame", [](const GatewayServer::Request& request) {
    EXPECT_EQ(request.headers.at("range"), "bytes=2-5");
    return HttpResponse{206, {{"content-range", "bytes 2-5/10"}}, "2345"};
  });

  const HttpResponse answer = ask_gateway(server, {"GET", "/b/k", {{"range", "bytes=2-5"}}});

  EXPECT_EQ(answer.body, "2345");
  EXPECT_EQ(answer.headers.at("content-range"), "bytes 2-5/10");
}

TEST(GatewayServer, AnyKeyArrivesAsItWasWritten) {
  const GatewayServer server("open-sesame", [](const GatewayServer::Request& request) {
    return HttpResponse{
        .status = 200,
        .body = std::format("{}|{}|{}", request.path, request.query.at("id"), request.body)};
  });

  EXPECT_EQ(ask_gateway(server, {"PUT", "/b/a+%20%0A%2541?id=x%2B%3D", {}, "rows"}).body,
            "/b/a+ \n%41|x+=|rows");
}

TEST(GatewayServer, NoRequestIsHandledWithoutThePassword) {
  std::atomic<int> handled = 0;
  const GatewayServer server("open-sesame", [&](const GatewayServer::Request& request) {
    ++handled;
    return no_content(request);
  });

  for (const char* method : {"GET", "HEAD", "PUT", "POST", "DELETE"})
    EXPECT_EQ(ask_gateway(server, {method, "/b/k", {{"authorization", "other"}}}).status, 403);
  EXPECT_EQ(handled, 0);
}

TEST(GatewayServer, NoConnectionWaitsForAnother) {
  constexpr size_t kConnections = 70;
  std::latch all_here(kConnections);
  const GatewayServer server("open-sesame", [&](const GatewayServer::Request& request) {
    all_here.arrive_and_wait();
    return no_content(request);
  });

  parallel_for(
      kConnections, [&](size_t) { EXPECT_EQ(ask_gateway(server, {.url = "/b/k"}).status, 204); },
      kConnections);
}

TEST(GatewayServer, ItHangsUpOnASilentClientWhenItStops) {
  const int client = socket(AF_INET, SOCK_STREAM, 0);
  {
    const GatewayServer server("open-sesame", no_content);
    const sockaddr_in address{AF_INET, htons(server.port()), {htonl(INADDR_LOOPBACK)}};
    ASSERT_EQ(connect(client, reinterpret_cast<const sockaddr*>(&address), sizeof(address)), 0);
    ASSERT_EQ(write(client, "GET /", 5), 5);
    // Connections are accepted in order.
    ASSERT_EQ(ask_gateway(server, {.url = "/b/k"}).status, 204);
  }
  char byte = 0;
  EXPECT_LE(read(client, &byte, 1), 0);
  close(client);
}

TEST(GatewayServer, ItLeavesSignalsAsTheyWere) {
  const auto before = std::signal(SIGPIPE, SIG_DFL);
  const GatewayServer server("open-sesame", no_content);
  EXPECT_EQ(std::signal(SIGPIPE, before), SIG_DFL);
}

}  // namespace
}  // namespace reble::test
