#include "net/http.h"

#include <cpr/session.h>
#include <curl/curl.h>

#include <format>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/ids.h"
#include "base/threads.h"
#include "base/version.h"

namespace reble {
namespace {

constexpr int kMaxTries = 8;
constexpr int kMaxFirstTries = 3;
constexpr int64_t kFirstAnswerMs = 10'000;
constexpr int64_t kLongestPauseMs = 20'000;

// The libraries' own default is a path on the machine that built them.
std::string system_ca_file() {
  for (const char* path : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (std::error_code ignored; fs::exists(path, ignored)) return path;
  }
  return {};
}

bool is_throttled(const HttpResponse& response) {
  return response.status == 429 ||
         (response.status == 400 && response.body.contains("ThrottlingException"));
}

int64_t pause_before_retry(const HttpResponse& response, int tries) {
  const int64_t ceiling = int64_t{50} << tries;
  const int64_t asked = std::clamp<int64_t>(number_property(response.headers, "retry-after", 0), 0,
                                            kLongestPauseMs / 1000) *
                        1000;
  return std::max(asked, (ceiling / 2) + (random_positive_id() % (ceiling / 2)));
}

void set_text(CURL* handle, CURLoption option, const std::string& text) {
  curl_easy_setopt(handle, option, text.empty() ? nullptr : text.c_str());
}

std::unique_ptr<cpr::Session> new_session(const HttpSettings& settings) {
  auto session = std::make_unique<cpr::Session>();
  session->SetUserAgent(std::format("reble/{}", kVersion));
  session->SetConnectTimeout(std::chrono::milliseconds(settings.connect_timeout_ms));
  // Credentials must not follow a redirect to another host.
  session->SetRedirect(cpr::Redirect(false));
  CURL* handle = session->GetCurlHolder()->handle;
  set_text(handle, CURLOPT_CAINFO, settings.ca_file);
  set_text(handle, CURLOPT_SSLCERT, settings.client_certificate);
  set_text(handle, CURLOPT_SSLKEY, settings.client_key);
  curl_easy_setopt(handle, CURLOPT_CAPATH, nullptr);
  if (!settings.proxy.empty())
    session->SetProxies({{"http", settings.proxy}, {"https", settings.proxy}});
  return session;
}

void sign(CURL* handle, const HttpRequest& request, cpr::Header& headers) {
  const auto& [keys, region, service] = request.signing;
  set_text(handle, CURLOPT_AWS_SIGV4,
           keys.id.empty() ? "" : std::format("aws:amz:{}:{}", region, service));
  set_text(handle, CURLOPT_USERNAME, keys.id);
  set_text(handle, CURLOPT_PASSWORD, keys.secret);
  if (keys.id.empty()) return;
  headers["x-amz-content-sha256"] = sha256_hex(request.body);
  if (!keys.token.empty()) headers["x-amz-security-token"] = keys.token;
}

cpr::Response perform(cpr::Session& session, const HttpRequest& request) {
  session.RemoveContent();
  if (request.method == "GET") return session.Get();
  if (request.method == "HEAD") return session.Head();
  if (request.method == "DELETE") return session.Delete();
  session.SetBodyView(cpr::BodyView(request.body.empty() ? "" : request.body));
  return request.method == "PUT" ? session.Put() : session.Post();
}

}  // namespace

Json HttpResponse::json() const {
  try {
    return parse_json(body);
  } catch (const Error&) {
    return nullptr;
  }
}

Properties string_members(const Json& object) {
  Properties strings;
  for (const auto& [key, value] : object.items()) {
    if (object.is_object() && !value.is_null())
      strings[key] = value.is_string() ? value.get<std::string>() : dump_json(value);
  }
  return strings;
}

HttpSettings http_settings(const Properties& properties, const Environment& environment,
                           const std::string& prefix) {
  HttpSettings settings{
      .ca_file = property(
          properties, "ssl.cabundle",
          first_property(environment, {"AWS_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "SSL_CERT_FILE"},
                         system_ca_file())),
      .client_certificate = property(properties, "ssl.client.cert"),
      .client_key = property(properties, "ssl.client.key"),
      .proxy = property(properties, prefix + "proxy-uri")};
  const auto read_seconds = [&](const std::string& key, int64_t& millis) {
    if (!properties.contains(key)) return;
    const double seconds = parse_number<double>(properties.at(key)).value_or(0);
    if (const bool is_sound = seconds > 0 && seconds < 1e6; !is_sound)
      throw Error(Exit::Usage,
                  std::format("the catalog property {} must be a number of seconds", key));
    millis = static_cast<int64_t>(seconds * 1000);
  };
  read_seconds(prefix + "connect-timeout", settings.connect_timeout_ms);
  read_seconds(prefix + "request-timeout", settings.stall_timeout_ms);
  return settings;
}

HttpClient::HttpClient(HttpSettings settings) : settings_(std::move(settings)) {}

HttpClient::~HttpClient() = default;

HttpResponse HttpClient::send_once(const HttpRequest& request) {
  std::unique_ptr<cpr::Session> session;
  bool was_connected = false;
  {
    const std::scoped_lock lock(mutex_);
    was_connected = !idle_.empty();
    if (idle_.empty()) idle_.push_back(new_session(settings_));
    session = std::move(idle_.back());
    idle_.pop_back();
  }
  CURL* handle = session->GetCurlHolder()->handle;
  cpr::Header headers(request.headers.begin(), request.headers.end());
  sign(handle, request, headers);
  session->SetUrl(request.url);
  session->SetHeader(headers);
  const int64_t patience_ms = has_answered_ ? settings_.stall_timeout_ms
                                            : std::min(settings_.stall_timeout_ms, kFirstAnswerMs);
  Stopwatch silence;
  int64_t moved = 0;
  session->SetProgressCallback(cpr::ProgressCallback(
      [&](auto /*to_get*/, auto got, auto /*to_send*/, auto sent, intptr_t /*data*/) {
        if (std::exchange(moved, got + sent) != got + sent) silence = Stopwatch();
        return silence.elapsed_ms() < patience_ms && !(request.repeatable && interrupt_requested());
      }));

  cpr::Response answer = perform(*session, request);
  HttpResponse response;
  if (answer.error) {
    long request_bytes = 0;
    curl_easy_getinfo(handle, CURLINFO_REQUEST_SIZE, &request_bytes);

    const bool stalled = answer.error.code == cpr::ErrorCode::ABORTED_BY_CALLBACK;
    response.failure = stalled ? std::format("no answer for {} seconds", patience_ms / 1000)
                               : answer.error.message;
    // When a kept connection dies, curl tries a new one by itself and reports only on that.
    response.was_sent = request_bytes > 0 || was_connected;
    return response;
  }
  has_answered_ = true;
  response.status = static_cast<int>(answer.status_code);
  response.body = std::move(answer.text);
  for (const auto& [name, value] : answer.header) response.headers[lower(name)] = value;
  const std::scoped_lock lock(mutex_);
  idle_.push_back(std::move(session));
  return response;
}

HttpResponse HttpClient::send(const HttpRequest& request) {
  const Stopwatch since_start;
  for (int tries = 1;; ++tries) {
    throw_if_interrupted();
    HttpResponse response = send_once(request);
    if (response.status == 0 && request.repeatable) throw_if_interrupted();
    const bool not_acted_on = is_throttled(response) || !response.was_sent;
    const bool worth_repeating = not_acted_on || (request.repeatable && response.leaves_doubt());
    const bool has_patience =
        has_answered_
            ? tries < (is_throttled(response) || response.status == 503 ? kMaxTries
                                                                        : kMaxTries - 3) &&
                  since_start.elapsed_ms() < 3 * settings_.stall_timeout_ms
            : tries < kMaxFirstTries && since_start.elapsed_ms() < settings_.connect_timeout_ms;
    if (!worth_repeating || !has_patience) return response;
    pause_for(pause_before_retry(response, tries));
  }
}

}  // namespace reble
