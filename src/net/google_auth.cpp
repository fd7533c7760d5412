#include "net/google_auth.h"

#include <openssl/evp.h>
#include <openssl/pem.h>

#include <format>

#include "base/error.h"
#include "base/files.h"
#include "base/ids.h"
#include "net/url.h"

namespace reble {
namespace {

constexpr const char* kGoogleTokenUrl = "https://oauth2.googleapis.com/token";
constexpr int64_t kImpersonationLastsMs = 3'600'000;

std::string base64_url(std::string_view bytes) {
  const std::string plain = to_base64(bytes);
  return replace_all(replace_all(trim(plain, "="), "+", "-"), "/", "_");
}

// Empty if the key is not one.
std::string rs256(const std::string& pem, const std::string& text) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> source(BIO_new_mem_buf(pem.c_str(), -1),
                                                         BIO_free);
  std::string no_passphrase;
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
      PEM_read_bio_PrivateKey(source.get(), nullptr, nullptr, no_passphrase.data()), EVP_PKEY_free);
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(),
                                                                        EVP_MD_CTX_free);
  if (!key || EVP_DigestSignInit(context.get(), nullptr, EVP_sha256(), nullptr, key.get()) != 1)
    return {};
  auto length = static_cast<size_t>(EVP_PKEY_get_size(key.get()));
  std::string signature(length, '\0');
  const int signed_it =
      EVP_DigestSign(context.get(), reinterpret_cast<unsigned char*>(signature.data()), &length,
                     reinterpret_cast<const unsigned char*>(text.data()), text.size());
  return signed_it == 1 ? signature.substr(0, length) : "";
}

Properties service_account_grant(const Json& file, const std::string& url,
                                 const std::string& scope) {
  const int64_t now = system_now_ms() / 1000;
  const Json header = {{"alg", "RS256"}, {"typ", "JWT"}, {"kid", file.value("private_key_id", "")}};
  const Json claims = {{"iss", file.at("client_email")},
                       {"scope", scope},
                       {"aud", url},
                       {"iat", now},
                       {"exp", now + 3600}};
  const std::string text = base64_url(dump_json(header)) + "." + base64_url(dump_json(claims));
  const std::string signature = rs256(file.at("private_key"), text);
  if (signature.empty()) throw Error("its private_key is not an RSA key");
  return {{"grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"},
          {"assertion", text + "." + base64_url(signature)}};
}

Error unsupported_credentials(const std::string& what) { return Error(what + " is not supported"); }

// The body is left out, since it may repeat a token.
void require_answer(const HttpResponse& response, const std::string& url) {
  if (response.ok()) return;
  throw Error(std::format("no token from {}: {}", shown_url(url), response.summary()));
}

// What another provider, such as a CI service, says about who we are.
std::string subject_token(HttpClient& http, const Json& source) {
  if (source.contains("environment_id") || !(source.contains("file") || source.contains("url")))
    throw unsupported_credentials("an external_account whose source is not a file or a URL");
  std::string text;
  if (source.contains("file")) {
    text = read_file(source.at("file").get<std::string>());
  } else {
    const HttpResponse response =
        http.send({.url = source.at("url"), .headers = string_members(member(source, "headers"))});
    require_answer(response, source.at("url"));
    text = response.body;
  }
  const Json& format = member(source, "format");
  if (member(format, "type") != "json") return std::string(trim(text, " \r\n"));
  return Json::parse(text).at(format.at("subject_token_field_name").get<std::string>());
}

BearerToken::Fetched impersonate(HttpClient& http, const Json& file, const std::string& own_token,
                                 const std::string& scope) {
  const std::string url = file.at("service_account_impersonation_url");
  Json wanted = {{"scope", split(scope, ' ')}};
  if (!member(file, "delegates").empty()) wanted["delegates"] = file.at("delegates");
  const std::string body = dump_json(wanted);
  const HttpResponse response =
      http.send({"POST",
                 url,
                 {{"authorization", "Bearer " + own_token}, {"content-type", "application/json"}},
                 body});
  require_answer(response, url);
  return {response.json().at("accessToken"), kImpersonationLastsMs};
}

BearerToken::Fetched token_for(HttpClient& http, const Json& file, const std::string& scope) {
  const std::string type = file.at("type");
  if (type == "impersonated_service_account")
    return impersonate(http, file,
                       token_for(http, file.at("source_credentials"), kGooglePlatformScope).value,
                       scope);
  std::string url = file.value("token_uri", kGoogleTokenUrl);
  Properties form;
  if (type == "service_account") {
    form = service_account_grant(file, url, scope);
  } else if (type == "authorized_user") {
    form["grant_type"] = "refresh_token";
    for (const char* key : {"client_id", "client_secret", "refresh_token"})
      form[key] = file.at(key);
  } else if (type == "external_account") {
    url = file.at("token_url");
    form = {{"grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"},
            {"requested_token_type", "urn:ietf:params:oauth:token-type:access_token"},
            {"scope", kGooglePlatformScope},
            {"subject_token", subject_token(http, file.at("credential_source"))}};
    for (const char* key : {"audience", "subject_token_type"}) form[key] = file.at(key);
  } else {
    throw unsupported_credentials("the type " + type);
  }
  const BearerToken::Fetched token = fetch_token(http, {.url = url}, form, "");
  return file.contains("service_account_impersonation_url")
             ? impersonate(http, file, token.value, scope)
             : token;
}

BearerToken::Fetched token_from_file(HttpClient& http, const std::string& path,
                                     const GoogleLogin& login) {
  try {
    // Not parse_json, whose messages quote the text.
    return token_for(http, Json::parse(read_file(path)), login.scopes);
  } catch (const Json::exception&) {
    throw Error(Exit::Usage, path + " is not a Google credentials file", login.hint);
  } catch (const Error& error) {
    if (error.code() == Exit::Interrupted) throw;
    throw Error(Exit::Usage, std::format("Google credentials {}: {}", path, error.what()),
                login.hint);
  }
}

}  // namespace

BearerToken::Fetched fetch_google_token(HttpClient& http, const Environment& environment,
                                        const GoogleLogin& login) {
  if (!login.file.empty()) return token_from_file(http, login.file, login);
  const fs::path gcloud =
      property(environment, "CLOUDSDK_CONFIG", property(environment, "HOME") + "/.config/gcloud");
  const fs::path saved = gcloud / "application_default_credentials.json";
  std::error_code ignored;
  const std::string file = first_property(environment, {"GOOGLE_APPLICATION_CREDENTIALS"},
                                          fs::exists(saved, ignored) ? saved.string() : "");
  if (!file.empty()) return token_from_file(http, file, login);
  const std::string host = property(environment, "GCE_METADATA_HOST", "metadata.google.internal");
  return fetch_token(
      http,
      {.url = std::format("http://{}/computeMetadata/v1/instance/service-accounts/default/token",
                          host),
       .headers = {{"Metadata-Flavor", "Google"}}},
      {}, login.hint);
}

}  // namespace reble
