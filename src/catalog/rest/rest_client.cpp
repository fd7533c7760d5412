#include "catalog/rest/rest_client.h"

#include <format>

#include "base/ids.h"
#include "catalog/catalog.h"
#include "catalog/rest/rest_tables.h"
#include "catalog/rest/token_request.h"
#include "net/google_auth.h"
#include "net/url.h"

namespace reble {
namespace {

constexpr const char* kAuthHint =
    "check credential, token, scope and oauth2-server-uri under warehouse.catalog";

bool is_token_refused(const HttpResponse& response) {
  return response.status == 401 || response.status == 419;
}

// Polaris fails a request that asks for credentials where it has none to give.
bool is_vending_refused(const HttpResponse& response) {
  if (response.status != 400) return false;
  const std::string said = lower(response.body);
  return said.contains("credential vending") || said.contains("access-delegation");
}

// Some gateways put an error in a 200.
bool is_success(const HttpResponse& response, const Json& body) {
  return response.ok() && body.is_object() && member(body, "error").is_null();
}

// Under PyIceberg's names, or those of Iceberg's Java library.
std::optional<GoogleLogin> google_login(const Properties& properties) {
  if (!same_name(first_property(properties, {"auth.type", "rest.auth.type"}), "google"))
    return std::nullopt;
  const std::string scopes =
      first_property(properties, {"auth.google.scopes", "gcp.auth.scopes"}, kGooglePlatformScope);
  return GoogleLogin{
      join(split_list(scopes, ", []\""), " "),
      first_property(properties, {"auth.google.credentials_path", "gcp.auth.credentials-path"}),
      "check auth.google.credentials_path under warehouse.catalog, or "
      "GOOGLE_APPLICATION_CREDENTIALS"};
}

Properties signing_properties(Properties properties) {
  for (const std::string name : {"region", "access-key-id", "secret-access-key", "session-token"}) {
    const std::string value = first_property(properties, {"rest.signing-" + name, "rest." + name});
    if (!value.empty()) properties["rest." + name] = value;
  }
  return properties;
}

}  // namespace

RestClient::RestClient(Properties properties, Environment environment, std::string base)
    : properties_(std::move(properties)),
      environment_(std::move(environment)),
      http_(http_settings(properties_, environment_, "rest.")),
      aws_(signing_properties(properties_), environment_, "rest."),
      token_([this] { return fetch_own_token(); }),
      base_(std::move(base)) {
  for (const auto& [key, value] : properties_) {
    if (key.ends_with("token") || key.contains("secret") || key.ends_with("password") ||
        key.starts_with("header.") || key.starts_with("oauth2-header."))
      secrets_.push_back(value);
  }
  secrets_.insert(secrets_.end(), {credential().substr(credential().find(':') + 1),
                                   property(environment_, "AWS_SESSION_TOKEN")});
  if (!property(properties_, "uri").starts_with("http"))
    throw Error(Exit::Usage, "the REST catalog has no uri",
                "set uri in reble.yml, .pyiceberg.yaml or PYICEBERG_CATALOG__<NAME>__URI");
  if (properties_.contains("token")) token_.put({properties_.at("token")});
  if (!base_.empty()) return;

  const std::string warehouse = property(properties_, "warehouse");
  const HttpResponse response = send_to(
      root() + "config" + (warehouse.empty() ? "" : "?warehouse=" + url_encode(warehouse)), {});
  const Json config = response.json();
  if (!is_success(response, config)) {
    const Error error = explain("get its configuration", response);
    const bool is_about_access =
        is_token_refused(response) || response.status == 403 || response.status == 0;
    const char* hint =
        root().ends_with("/v1/v1/") && !root().ends_with("/api/v1/v1/")
            ? "leave /v1 out of the catalog's uri"
            : "check the catalog's uri and warehouse; Nessie's uri ends in /iceberg or /api/v2";
    throw Error(Exit::Usage, error.what(), is_about_access ? error.hint() : hint);
  }
  Properties merged = string_members(member(config, "overrides"));
  merged.merge(properties_);
  merged.merge(string_members(member(config, "defaults")));
  properties_ = std::move(merged);
  for (const Json& endpoint : member(config, "endpoints"))
    endpoints_.push_back(endpoint.is_string() ? endpoint.get<std::string>() : "");
  const std::string prefix(trim(property(properties_, "prefix"), "/"));
  base_ = root() + (prefix.empty() ? "" : url_encode(prefix, "/%:@!$&'()*+,;=") + "/");
}

std::string RestClient::root() const {
  return std::string(trim(properties_.at("uri"), "/")) + "/v1/";
}

std::string RestClient::credential() const {
  if (!properties_.contains("auth.oauth2.client_secret"))
    return property(properties_, "credential");
  return property(properties_, "auth.oauth2.client_id") + ":" +
         properties_.at("auth.oauth2.client_secret");
}

BearerToken::Fetched RestClient::fetch_own_token() {
  const std::string given = credential();
  const auto google = google_login(properties_);
  if (given.empty() && !google) return {property(properties_, "token")};
  BearerToken::Fetched token =
      google ? fetch_google_token(http_, environment_, *google) : exchange(given);
  const std::scoped_lock lock(mutex_);
  secrets_.push_back(token.value);
  return token;
}

BearerToken::Fetched RestClient::exchange(const std::string& given) {
  const size_t colon = given.find(':');
  Properties form{
      {"grant_type", "client_credentials"},
      {"client_secret", given.substr(colon + 1)},
      {"scope", first_property(properties_, {"scope", "auth.oauth2.scope"}, "catalog")}};
  if (colon != std::string::npos) form["client_id"] = given.substr(0, colon);
  for (const char* key : {"audience", "resource"}) {
    if (properties_.contains(key)) form[key] = properties_.at(key);
  }
  const HttpRequest request =
      token_request(first_property(properties_, {"oauth2-server-uri", "auth.oauth2.token_url"},
                                   root() + "oauth/tokens"),
                    properties_under(properties_, "oauth2-header."), properties_.at("uri"),
                    properties_under(properties_, "header."));
  return fetch_token(http_, request, form, kAuthHint);
}

HttpResponse RestClient::send_to(const std::string& url, const RestRequest& request) {
  const std::string body = request.body.is_null() ? "" : dump_json(request.body);
  HttpRequest sent{request.method, url, {{"accept", "application/json"}},
                   body,           {},  request.repeatable};
  const bool asks_for_credentials = may_vend_;
  if (asks_for_credentials) {
    sent.headers["x-iceberg-access-delegation"] =
        flag_property(properties_, "s3.remote-signing-enabled") ? "remote-signing"
                                                                : "vended-credentials";
  }
  if (request.method == "POST" || request.method == "PUT")
    sent.headers["content-type"] = "application/json";
  if (!request.etag.empty()) sent.headers["if-none-match"] = request.etag;
  for (const auto& [key, value] : properties_) {
    if (key.starts_with("header.")) sent.headers[lower(key.substr(7))] = value;
  }
  if (properties_.contains("auth.basic.username"))
    sent.headers["authorization"] =
        "Basic " + to_base64(properties_.at("auth.basic.username") + ":" +
                             property(properties_, "auth.basic.password"));
  const bool signs = flag_property(properties_, "rest.sigv4-enabled") ||
                     same_name(property(properties_, "rest.auth.type"), "sigv4");
  for (int tries = 1;; ++tries) {
    const std::string token = tries == 1 && !request.token.empty() ? request.token : token_.get();
    if (!token.empty()) sent.headers["authorization"] = "Bearer " + token;
    if (signs) {
      if (auto bearer = sent.headers.extract("authorization"))
        sent.headers["original-authorization"] = bearer.mapped();
      sent.signing = {aws_.keys(), aws_.region(),
                      property(properties_, "rest.signing-name", "execute-api")};
    }
    HttpResponse response = http_.send(sent);
    if (asks_for_credentials && is_vending_refused(response)) {
      may_vend_ = false;
      return send_to(url, request);
    }
    const bool can_renew =
        signs ? response.status == 403 || is_token_refused(response)
              : is_token_refused(response) &&
                    (!(credential() + request.token).empty() || google_login(properties_));
    if (!can_renew || tries == 3) return response;
    token_.was_refused(token);
    aws_.was_refused(sent.signing.keys);
  }
}

std::string RestClient::failure_to(const std::string& what) const {
  return std::format("catalog {}: cannot {}", shown_url(properties_.at("uri")), what);
}

Error RestClient::explain(const std::string& what, const HttpResponse& response) {
  const Json body = response.json();
  const Json& message = member(member(body, "error"), "message").is_string()
                            ? body.at("error").at("message")
                            : member(body, "message");
  std::string said =
      response.summary() + " " + (message.is_string() ? message.get<std::string>() : "");
  if (response.ok() && !message.is_string())
    said = "its answer is not that of an Iceberg REST catalog";
  const std::scoped_lock lock(mutex_);
  const std::string text = failure_to(what) + ": " + quotable(said, secrets_);
  if (response.is_untrusted)
    return {Exit::Usage, text,
            "check the catalog's uri (warehouse.catalog.uri), and ssl.cabundle for a private CA"};
  if (response.status == 0 || response.redirects())
    return {Exit::Usage, text,
            "check the catalog's uri (warehouse.catalog.uri), and that its server is working"};
  if (const auto google = google_login(properties_);
      google && (is_token_refused(response) || response.status == 403))
    return {Exit::Usage, text, google->hint + ", and that account's roles"};
  if (response.status == 403 && !flag_property(properties_, "rest.sigv4-enabled"))
    return {Exit::Usage, text,
            "check the rights of the credential or token under warehouse.catalog, and its scope"};
  if (is_token_refused(response) || response.status == 403)
    return {Exit::Usage, text,
            flag_property(properties_, "rest.sigv4-enabled")
                ? "check rest.signing-name, rest.signing-region and " + aws_.source()
                : kAuthHint};
  return response.status == 429 || response.status > 501
             ? Error(Exit::Usage, text,
                     "the server at the catalog's uri is failing or busy; try again later")
             : Error(text);
}

Json RestClient::require(const RestRequest& request, const std::string& what) {
  const HttpResponse response = send(request);
  Json body = response.body.empty() ? Json::object() : response.json();
  if (!is_success(response, body)) throw explain(what, response);
  return body;
}

void RestClient::reading(const std::string& what, const std::function<void()>& read) {
  try {
    read();
  } catch (const Json::exception& error) {
    throw Error(
        std::format("{}: its answer has the wrong shape: {}", failure_to(what), describe(error)),
        "check the catalog's uri, and any proxy on the way to it");
  }
}

Json RestClient::list(const std::string& path, const char* key, Properties query,
                      const std::string& what) {
  Json items = Json::array();
  std::string& token = query["pageToken"];
  Paging pages = paging(what);
  do {
    const HttpResponse response = send({.path = path + "?" + url_encode(query)});
    const Json page = response.json();
    // A proxy's 404 is not the catalog's word. A server without nesting may refuse any parent.
    const bool is_absent = (response.status == 404 && member(page, "error").is_object()) ||
                           (query.contains("parent") && is_unsupported(response));
    if (is_absent && token.empty()) return nullptr;
    if (response.status == 403) throw explain(what, response).as(kForbidden);
    if (!is_success(response, page)) throw explain(what, response);
    reading(what, [&] {
      for (const Json& item : member(page, key)) items.push_back(item);
      token = optional_member<std::string>(page, "next-page-token").value_or("");
    });
  } while (pages.goes_on(token));
  return items;
}

}  // namespace reble
