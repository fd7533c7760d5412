#pragma once

#include "base/error.h"
#include "net/aws_account.h"
#include "net/oauth.h"
#include "net/paging.h"

namespace reble {

struct RestRequest {
  std::string method = "GET";
  std::string path;  // After /v1/{prefix}/, with any query.
  Json body;
  bool repeatable = method == "GET";
  std::string token;  // A table's own, in place of the catalog's.
  std::string etag;
};

// A REST catalog's address, settings and authentication. Thread-safe.
class RestClient {
 public:
  // Asks the server for its configuration, unless `base` names another API of it, which paths then
  // follow. Throws Error with Exit::Usage.
  RestClient(Properties properties, Environment environment, std::string base = {});

  // Ours, between the server's defaults and its overrides.
  [[nodiscard]] const Properties& properties() const { return properties_; }
  // "POST /v1/{prefix}/transactions/commit". A server that lists none is taken to have them all.
  [[nodiscard]] bool offers(const std::string& endpoint) const {
    return endpoints_.empty() || std::ranges::contains(endpoints_, endpoint);
  }
  [[nodiscard]] bool lists_endpoints() const { return !endpoints_.empty(); }

  // Renews the token if it is refused.
  HttpResponse send(const RestRequest& request) { return send_to(base_ + request.path, request); }
  HttpResponse send_to(const std::string& url, const RestRequest& request);
  // Why a request to do `what` failed.
  [[nodiscard]] Error explain(const std::string& what, const HttpResponse& response);
  // The body of a success, and otherwise throws that.
  Json require(const RestRequest& request, const std::string& what);
  // Calls `read`, and explains an answer in which it does not find what it expects.
  void reading(const std::string& what, const std::function<void()>& read);
  // The items under `key` of every page. Null if the server says that there is no such thing.
  Json list(const std::string& path, const char* key, Properties query, const std::string& what);
  [[nodiscard]] Paging paging(const std::string& what) const { return Paging(failure_to(what)); }

 private:
  [[nodiscard]] std::string failure_to(const std::string& what) const;
  [[nodiscard]] std::string root() const;
  [[nodiscard]] std::string credential() const;
  BearerToken::Fetched fetch_own_token();
  BearerToken::Fetched exchange(const std::string& given);

  Properties properties_;
  Environment environment_;
  HttpClient http_;
  AwsAccount aws_;
  BearerToken token_;
  std::string base_;
  Strings endpoints_;
  std::atomic<bool> may_vend_ = true;
  std::mutex mutex_;
  Strings secrets_;
};

}  // namespace reble
