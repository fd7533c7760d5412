#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>

#include "base/json.h"
#include "base/properties.h"

namespace cpr {
class Session;
}

namespace reble {

// How many requests to have under way where there are many to make.
inline constexpr size_t kParallelRequests = 32;

struct AwsKeys {
  std::string id;  // Empty: requests go unsigned.
  std::string secret;
  std::string token;

  bool operator==(const AwsKeys&) const = default;
};

struct AwsSigning {
  AwsKeys keys;
  std::string region;
  std::string service;
};

struct HttpRequest {
  std::string method = "GET";
  std::string url;
  Properties headers;
  std::string_view body;
  AwsSigning signing;
  // Otherwise it is sent again only where it is certain that the server did not act on it.
  bool repeatable = true;
  // The answer is a stored file, or a part of one, and may be far larger than any other.
  bool reads_file = false;
};

struct HttpResponse {
  int status = 0;      // 0: there was no answer.
  Properties headers;  // By names in lower case.
  std::string body;
  std::string failure;  // Why there was none.
  bool was_sent = true;
  bool is_untrusted = false;  // The server's certificate was not accepted.
  bool is_too_large = false;

  [[nodiscard]] std::optional<int64_t> time_ms(std::string_view header) const;
  // How far the server's clock is ahead of ours, if it gives a date.
  [[nodiscard]] std::optional<int64_t> clock_lead_ms() const;
  [[nodiscard]] bool ok() const { return status >= 200 && status < 300; }
  [[nodiscard]] bool redirects() const {
    return status >= 300 && status < 400 && headers.contains("location");
  }
  // Why there was no answer, or "HTTP 403".
  [[nodiscard]] std::string summary() const;
  // Whether the server may have acted on the request, though it did not say so.
  [[nodiscard]] bool leaves_doubt() const {
    return status == 0 ? was_sent : status == 408 || (status >= 500 && status != 501);
  }
  // Null unless the body is JSON.
  [[nodiscard]] Json json() const;
};

// A JSON object's members as text, less those that are null.
Properties string_members(const Json& object);

struct HttpSettings {
  std::string ca_file;
  std::string client_certificate;
  std::string client_key;
  std::string proxy;
  int64_t connect_timeout_ms = 5'000;
  int64_t stall_timeout_ms = 60'000;  // Without a byte either way.
};

// Reads the `ssl.*` properties, and the timeouts and proxy under `prefix`, such as "s3.".
HttpSettings http_settings(const Properties& properties, const Environment& environment,
                           const std::string& prefix);

// Keeps connections open, and backs off and tries again when a server is busy or unreachable.
// Thread-safe.
class HttpClient {
 public:
  explicit HttpClient(HttpSettings settings);
  HttpClient(const HttpClient&) = delete;
  HttpClient& operator=(const HttpClient&) = delete;
  ~HttpClient();

  [[nodiscard]] const HttpSettings& settings() const { return settings_; }
  // Throws only on an interrupt, and not once a request that is not repeatable has been sent.
  HttpResponse send(const HttpRequest& request);

 private:
  HttpResponse send_once(const HttpRequest& request);
  // The same, and again if it was refused for a signature that was dated by a wrong clock.
  HttpResponse send_on_time(const HttpRequest& request);

  HttpSettings settings_;
  // A server that has never answered is more likely misspelt than busy, and gets little patience.
  std::atomic<bool> has_answered_ = false;
  std::atomic<int64_t> clock_error_ms_ = 0;  // How far the server's clock is ahead of ours.
  std::atomic<int64_t> held_bytes_ = 0;      // Of the answers under way.
  std::mutex mutex_;
  std::vector<std::unique_ptr<cpr::Session>> idle_;
};

}  // namespace reble
