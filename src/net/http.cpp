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
#include "net/pace.h"
#include "net/url.h"

namespace reble {
namespace {

constexpr int kMaxTries = 8;
constexpr int kMaxFirstTries = 3;
constexpr int64_t kFirstAnswerMs = 10'000;
// Glue and STS allow five minutes, and S3 fifteen.
constexpr int64_t kHarmlessClockErrorMs = 240'000;
constexpr int64_t kMaxAnswerBytes = int64_t{512} << 20;
constexpr int64_t kMaxFileBytes = int64_t{4} << 30;

// The libraries' own default is a path on the machine that built them.
std::string system_ca_file() {
  for (const char* path : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (std::error_code ignored; fs::exists(path, ignored)) return path;
  }
  return {};
}

bool is_throttled(const HttpResponse& response) {
  if (response.status != 400) return response.status == 429;
  const std::string said = property(response.headers, "x-amzn-errortype") + response.body;
  return std::ranges::any_of(std::array{"ThrottlingException", "TooManyRequestsException",
                                        "RequestLimitExceeded", "<Code>Throttling<"},
                             [&](const char* code) { return said.contains(code); });
}

// Retry-After is a number of seconds, or a time by the server's clock.
int64_t asked_pause_ms(const HttpResponse& response) {
  if (const auto seconds = parse_number<uint32_t>(property(response.headers, "retry-after")))
    return int64_t{*seconds} * 1000;
  return response.time_ms("retry-after").value_or(0) -
         response.time_ms("date").value_or(system_now_ms());
}

int64_t backoff_ms(int tries) {
  const int64_t least = int64_t{25} << tries;
  return least + (random_positive_id() % least);
}

void pause_until_interrupted(int64_t ms) {
  try {
    pause_for(ms);
  } catch (const Error&) {
    return;
  }
}

bool may_refuse_signature(const HttpResponse& response) {
  return response.status == 401 || response.status == 403 ||
         (response.status == 400 &&
          (response.body.contains("InvalidSignature") || response.body.contains("RequestExpired")));
}

// One answer's body. All that are under way from a server share a limit, since many requests run
// at once. A file whose length was announced has a limit of its own.
class AnswerBody {
 public:
  AnswerBody(CURL* handle, bool is_file, std::atomic<int64_t>& held)
      : handle_(handle), is_file_(is_file), held_(held) {}
  AnswerBody(const AnswerBody&) = delete;
  AnswerBody& operator=(const AnswerBody&) = delete;
  ~AnswerBody() { held_ -= counted_; }

  bool append(std::string_view bytes) {
    curl_off_t announced = 0;
    curl_easy_getinfo(handle_, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &announced);
    const int64_t limit = is_file_ && announced >= 0 ? kMaxFileBytes : kMaxAnswerBytes;
    if (announced > limit) return refuse(limit, true);
    if (!is_file_ || std::ssize(text_) + std::ssize(bytes) > announced) {
      counted_ += std::ssize(bytes);
      const int64_t held = held_ += std::ssize(bytes);
      // A small one that was crowded out may well fit on another try.
      if (held > kMaxAnswerBytes) return refuse(kMaxAnswerBytes, counted_ > kMaxAnswerBytes / 2);
    }
    text_.append(bytes);
    return true;
  }

  std::string take() { return std::move(text_); }
  void explain_refusal(HttpResponse& response) const {
    if (passed_limit_ == 0) return;
    response.failure = std::format("its answer is larger than {} MiB", passed_limit_ >> 20);
    response.is_too_large = is_too_large_;
  }

 private:
  bool refuse(int64_t limit, bool is_too_large) {
    passed_limit_ = limit;
    is_too_large_ = is_too_large;
    return false;
  }

  CURL* handle_;
  bool is_file_;
  std::atomic<int64_t>& held_;
  std::string text_;
  int64_t counted_ = 0;
  int64_t passed_limit_ = 0;
  bool is_too_large_ = false;
};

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

void sign(CURL* handle, const HttpRequest& request, int64_t clock_error_ms, cpr::Header& headers) {
  const auto& [keys, region, service] = request.signing;
  set_text(handle, CURLOPT_AWS_SIGV4,
           keys.id.empty() ? "" : std::format("aws:amz:{}:{}", region, service));
  set_text(handle, CURLOPT_USERNAME, keys.id);
  set_text(handle, CURLOPT_PASSWORD, keys.secret);
  if (keys.id.empty()) return;
  headers["x-amz-content-sha256"] = sha256_hex(request.body);
  if (!keys.token.empty()) headers["x-amz-security-token"] = keys.token;
  if (clock_error_ms == 0) return;
  const std::chrono::sys_seconds now(
      std::chrono::seconds((system_now_ms() + clock_error_ms) / 1000));
  headers["X-Amz-Date"] = std::format("{:%Y%m%dT%H%M%SZ}", now);
}

cpr::Response perform(cpr::Session& session, const HttpRequest& request) {
  session.RemoveContent();
  // After a PUT or POST curl would go on sending a body, and take it from standard input.
  curl_easy_setopt(session.GetCurlHolder()->handle, CURLOPT_HTTPGET, 1L);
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

std::string HttpResponse::summary() const {
  if (status == 0) return failure;
  if (!redirects()) return std::format("HTTP {}", status);
  return std::format("HTTP {}, a redirect to {}, which is not followed", status,
                     shown_url(headers.at("location")));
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
  sign(handle, request, clock_error_ms_, headers);
  session->SetUrl(request.url);
  session->SetHeader(headers);
  Pace pace(has_answered_ ? settings_.stall_timeout_ms
                          : std::min(settings_.stall_timeout_ms, kFirstAnswerMs));
  session->SetProgressCallback(cpr::ProgressCallback(
      [&](auto /*to_get*/, auto got, auto /*to_send*/, auto sent, intptr_t /*data*/) {
        return pace.keeps_up(got + sent) && !(request.repeatable && interrupt_requested());
      }));
  AnswerBody body(handle, request.reads_file, held_bytes_);
  session->SetWriteCallback(cpr::WriteCallback(
      [&](std::string_view bytes, intptr_t /*data*/) { return body.append(bytes); }));

  cpr::Response answer = perform(*session, request);
  HttpResponse response;
  if (answer.error) {
    long request_bytes = 0;
    curl_easy_getinfo(handle, CURLINFO_REQUEST_SIZE, &request_bytes);

    const bool stalled = answer.error.code == cpr::ErrorCode::ABORTED_BY_CALLBACK;
    response.failure = stalled ? pace.complaint() : answer.error.message;
    response.is_untrusted = answer.error.code == cpr::ErrorCode::PEER_FAILED_VERIFICATION ||
                            answer.error.code == cpr::ErrorCode::SSL_CACERT_BADFILE;
    body.explain_refusal(response);
    // When a kept connection dies, curl tries a new one by itself and reports only on that.
    response.was_sent = request_bytes > 0 || was_connected;
    return response;
  }
  has_answered_ = true;
  response.status = static_cast<int>(answer.status_code);
  response.body = body.take();
  for (const auto& [name, value] : answer.header) response.headers[lower(name)] = value;
  const std::scoped_lock lock(mutex_);
  idle_.push_back(std::move(session));
  return response;
}

std::optional<int64_t> HttpResponse::time_ms(std::string_view header) const {
  const int64_t seconds = curl_getdate(property(headers, header).c_str(), nullptr);
  return seconds < 0 || seconds > INT64_MAX / 2000 ? std::nullopt : std::optional(seconds * 1000);
}

std::optional<int64_t> HttpResponse::clock_lead_ms() const {
  return time_ms("date").transform([](int64_t ms) { return ms - system_now_ms(); });
}

HttpResponse HttpClient::send_on_time(const HttpRequest& request) {
  const int64_t assumed_ms = clock_error_ms_;
  HttpResponse response = send_once(request);
  if (request.signing.keys.id.empty() || !may_refuse_signature(response)) return response;
  const int64_t error_ms = response.clock_lead_ms().value_or(assumed_ms);
  if (std::abs(error_ms - assumed_ms) < kHarmlessClockErrorMs) return response;
  clock_error_ms_ = error_ms;
  return send_once(request);
}

HttpResponse HttpClient::send(const HttpRequest& request) {
  const Stopwatch since_start;
  for (int tries = 1;; ++tries) {
    throw_if_interrupted();
    HttpResponse response = send_on_time(request);
    if (response.status == 0 && request.repeatable) throw_if_interrupted();
    const bool not_acted_on = is_throttled(response) || !response.was_sent;
    const bool worth_repeating = not_acted_on || (request.repeatable && response.leaves_doubt());
    if (response.is_too_large || (!worth_repeating && response.status != 503)) return response;
    const int64_t asked_ms = std::max<int64_t>(asked_pause_ms(response), 0);
    const int most_tries =
        is_throttled(response) || response.status == 503 ? kMaxTries : kMaxTries - 3;
    const bool has_patience =
        has_answered_
            ? tries < most_tries &&
                  since_start.elapsed_ms() + asked_ms < 3 * settings_.stall_timeout_ms
            : tries < kMaxFirstTries && since_start.elapsed_ms() < settings_.connect_timeout_ms;
    if (!has_patience) return response;
    if (!worth_repeating) {
      // The caller will ask what became of it, and may send it again.
      pause_until_interrupted(asked_ms);
      return response;
    }
    pause_for(std::max(asked_ms, backoff_ms(tries)));
  }
}

}  // namespace reble
