#include <format>

#include "net/google_auth.h"
#include "net/url.h"
#include "storage/store_kind.h"

namespace reble {
namespace {

constexpr const char* kStorageScope = "https://www.googleapis.com/auth/devstorage.read_write";
constexpr const char* kLoginHint =
    "set GOOGLE_APPLICATION_CREDENTIALS, or the catalog properties gcs.hmac-key-id and "
    "gcs.hmac-secret, or put the output of `gcloud auth print-access-token` in gcs.oauth2.token";

// Google Cloud Storage, through its XML API.
class GcsAccess : public StoreAccess {
 public:
  GcsAccess(Properties properties, StoreContext& context)
      : properties_(std::move(properties)), token_([this, &context] {
          const std::string given = property(properties_, "gcs.oauth2.token");
          return given.empty() ? fetch_google_token(*context.http, context.environment,
                                                    {.scopes = kStorageScope, .hint = kLoginHint})
                               : BearerToken::Fetched{given};
        }) {}

  [[nodiscard]] std::string endpoint() const override {
    return property(properties_, "gcs.service.host");
  }

  std::string bucket_url(const std::string& bucket) override {
    const std::string host =
        property(properties_, "gcs.service.host", "https://storage.googleapis.com");
    return std::format("{}/{}", trim(host, "/"), url_encode(bucket));
  }

  void complete(const ObjectRequest& request, HttpRequest& prepared) override {
    if (request.starts_file()) refuse_protection();
    if (has_hmac_keys()) {
      prepared.signing = {
          {properties_.at("gcs.hmac-key-id"), property(properties_, "gcs.hmac-secret")},
          "auto",
          "s3"};
      return;
    }
    prepared.headers["Authorization"] = "Bearer " + token_.get();
    if (properties_.contains("gcs.user-project"))
      prepared.headers["x-goog-user-project"] = properties_.at("gcs.user-project");
  }

  void was_refused(const HttpRequest& sent) override {
    if (!has_hmac_keys()) token_.was_refused(sent.headers.at("Authorization").substr(7));
  }

  [[nodiscard]] std::string source() const override {
    return has_hmac_keys() ? "gcs.hmac-key-id and gcs.hmac-secret"
                           : "GOOGLE_APPLICATION_CREDENTIALS or gcs.oauth2.token";
  }

  Properties java_access(const std::string& /*bucket*/, bool with_credentials) override {
    // Java's client has no use for HMAC keys.
    if (!with_credentials || has_hmac_keys()) return {};
    return {{"gcs.oauth2.token", token_.get()}};
  }

 private:
  [[nodiscard]] bool has_hmac_keys() const { return properties_.contains("gcs.hmac-key-id"); }

  void refuse_protection() const {
    for (const std::string key : {"gcs.encryption-key", "gcs.kms-key-name"}) {
      if (!property(properties_, key).empty())
        throw unsupported_property(key,
                                   "give the bucket a default Cloud KMS key, and remove " + key);
    }
    if (const std::string key = "gcs.impersonate.service-account";
        !property(properties_, key).empty())
      throw unsupported_property(key,
                                 "remove it, and name a file of the type "
                                 "impersonated_service_account in GOOGLE_APPLICATION_CREDENTIALS");
  }

  Properties properties_;
  BearerToken token_;
};

}  // namespace

std::unique_ptr<StoreAccess> open_gcs(const Properties& properties, StoreContext& context) {
  return std::make_unique<GcsAccess>(properties, context);
}

}  // namespace reble
