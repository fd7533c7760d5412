#include "net/oauth.h"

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
constexpr const char* kGoogleScope = "https://www.googleapis.com/auth/devstorage.read_write";
constexpr const char* kGoogleHint =
    "set GOOGLE_APPLICATION_CREDENTIALS, or the catalog properties gcs.hmac-key-id and "
    "gcs.hmac-secret";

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

Properties service_account_grant(const Json& file, const std::string& url) {
  const int64_t now = system_now_ms() / 1000;
  const Json header = {{"alg", "RS256"}, {"typ", "JWT"}, {"kid", file.value("private_key_id", "")}};
  const Json claims = {{"iss", file.at("client_email")},
                       {"scope", kGoogleScope},
                       {"aud", url},
                       {"iat", now},
                       {"exp", now + 3600}};
  const std::string text = base64_url(dump_json(header)) + "." + base64_url(dump_json(claims));
  const std::string signature = rs256(file.at("private_key"), text);
  if (signature.empty()) throw Error("its private_key is not an RSA key");
  return {{"grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"},
          {"assertion", text + "." + base64_url(signature)}};
}

// The token endpoint and the form for it.
std::pair<std::string, Properties> google_grant(const fs::path& path) {
  try {
    // Not parse_json, whose messages quote the text.
    const Json file = Json::parse(read_file(path));
    const std::string type = file.at("type");
    const std::string url = file.value("token_uri", kGoogleTokenUrl);
    if (type == "service_account") return {url, service_account_grant(file, url)};
    if (type != "authorized_user") throw Error(std::format("the type {} is not supported", type));
    Properties form{{"grant_type", "refresh_token"}};
    for (const char* key : {"client_id", "client_secret", "refresh_token"})
      form[key] = file.at(key);
    return {url, form};
  } catch (const Json::exception&) {
    throw Error(Exit::Usage, path.string() + " is not a Google credentials file", kGoogleHint);
  } catch (const Error& error) {
    throw Error(Exit::Usage, std::format("Google credentials {}: {}", path.string(), error.what()),
                kGoogleHint);
  }
}

}  // namespace

BearerToken::Fetched fetch_token(HttpClient& http, HttpRequest request, const Properties& form,
                                 const std::string& hint) {
  const std::string body = url_encode(form);
  if (!form.empty()) {
    request.method = "POST";
    request.body = body;
    request.headers["Content-Type"] = "application/x-www-form-urlencoded";
  }
  const HttpResponse response = http.send(request);
  const Json reply = response.json();
  if (!response.ok() || !member(reply, "access_token").is_string()) {
    const Json& code = member(reply, "error");
    const Json& description = member(reply, "error_description");
    const std::string said = (code.is_string() ? code.get<std::string>() : "") + " " +
                             (description.is_string() ? description.get<std::string>() : "");
    const Strings secrets{property(form, "client_secret"), property(form, "refresh_token"),
                          property(form, "assertion")};
    throw Error(Exit::Usage,
                std::format("no token from {}: {}", shown_url(request.url),
                            quotable(response.status == 0
                                         ? response.failure
                                         : std::format("HTTP {} {}", response.status, said),
                                     secrets)),
                hint);
  }
  const Json& seconds = member(reply, "expires_in");
  return {reply.at("access_token"),
          seconds.is_number()
              ? static_cast<int64_t>(std::clamp(seconds.get<double>(), 0.0, 1e9) * 1000)
              : INT64_MAX};
}

BearerToken::Fetched fetch_google_token(HttpClient& http, const Environment& environment) {
  const fs::path gcloud =
      property(environment, "CLOUDSDK_CONFIG", property(environment, "HOME") + "/.config/gcloud");
  const fs::path login = gcloud / "application_default_credentials.json";
  std::error_code ignored;
  const std::string file = first_property(environment, {"GOOGLE_APPLICATION_CREDENTIALS"},
                                          fs::exists(login, ignored) ? login.string() : "");
  if (!file.empty()) {
    const auto [url, form] = google_grant(file);
    return fetch_token(http, {.url = url}, form, kGoogleHint);
  }
  const std::string host = property(environment, "GCE_METADATA_HOST", "metadata.google.internal");
  return fetch_token(
      http,
      {.url = std::format("http://{}/computeMetadata/v1/instance/service-accounts/default/token",
                          host),
       .headers = {{"Metadata-Flavor", "Google"}}},
      {}, kGoogleHint);
}

}  // namespace reble
