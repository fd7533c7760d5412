#pragma once

#include <memory>
#include <span>

#include "base/error.h"
#include "net/http.h"

// All that differs between object stores. A store is an entry of `store_kinds` and a StoreAccess.
namespace reble {

struct StoreKind;

struct ObjectPath {
  const StoreKind* kind = nullptr;
  std::string bucket;
  std::string key;

  // Empty unless its scheme is an object store's. Keys are not percent-decoded.
  static std::optional<ObjectPath> parse(std::string_view location);
  // One spelling for all the schemes of a store, such as s3://, s3a:// and s3n://.
  [[nodiscard]] std::string text() const;
};

// In the terms of S3's protocol.
struct ObjectRequest {
  std::string method = "GET";
  ObjectPath path;
  Properties query;
  Properties headers;
  std::string_view body;

  [[nodiscard]] bool starts_file() const {
    return (method == "PUT" && query.empty()) || query.contains("uploads");
  }
};

// How one set of properties reaches one kind of store. Thread-safe.
class StoreAccess {
 public:
  virtual ~StoreAccess() = default;

  // Empty for the cloud's own.
  [[nodiscard]] virtual std::string endpoint() const = 0;
  virtual std::string bucket_url(const std::string& bucket) = 0;
  // Adds the credentials, and what protects a new file. Throws Error with Exit::Usage for a
  // property that we could not honour.
  virtual void complete(const ObjectRequest& request, HttpRequest& prepared) = 0;
  // A store with another protocol sends requests of its own, and answers as S3 would.
  virtual HttpResponse send(const ObjectRequest& /*request*/, const HttpRequest& prepared,
                            HttpClient& http) {
    return http.send(prepared);
  }
  // Whether a failure said where the bucket is, so that the request is worth preparing again.
  virtual bool follows_bucket(const std::string& /*bucket*/, const HttpRequest& /*sent*/,
                              const HttpResponse& /*failure*/) {
    return false;
  }
  // The next request gets fresh credentials.
  virtual void was_refused(const HttpRequest& sent) = 0;
  // Where the credentials come from, for an error's hint.
  [[nodiscard]] virtual std::string source() const = 0;

  [[nodiscard]] virtual bool allows_deletes() const { return true; }
  // What a file is tagged with before it is deleted, or in place of that.
  [[nodiscard]] virtual Properties delete_tags() const { return {}; }
  // See Storage.
  virtual Properties java_access(const std::string& bucket, bool with_credentials) = 0;
};

// The failure for an answer that looks like a success, and is none.
inline constexpr const char* kNoStoreAnswer =
    "its answer is cut short, or is not an object store's";

// Signs a request to S3 in place of keys, for a bucket in that region.
using RemoteSigner =
    std::function<void(const Properties& store, const std::string& region, HttpRequest& request)>;

// What every access of one ObjectStore shares, and which outlives them.
struct StoreContext {
  Environment environment;
  std::unique_ptr<HttpClient> http;
  RemoteSigner signer;
  std::mutex regions_mutex;
  Properties bucket_regions;
};

struct StoreKind {
  std::string scheme;
  Strings other_schemes;

  Strings property_prefixes;
  // Of the properties that another writer of our files must be given as they are.
  Strings java_prefixes;
  std::string endpoint_property;
  std::string endpoint_hint;
  // How the property starts by which a catalog hands out credentials, and the one for their end.
  std::string vended_property;
  std::string expiry_property;
  // Our own properties that must not mix with such credentials.
  Strings displaced_properties;

  std::unique_ptr<StoreAccess> (*open)(const Properties&, StoreContext&) = nullptr;

  [[nodiscard]] bool has_credentials_in(const Properties& vended) const {
    return !properties_under(vended, vended_property).empty();
  }
};

std::span<const StoreKind> store_kinds();

std::unique_ptr<StoreAccess> open_s3(const Properties& properties, StoreContext& context);
std::unique_ptr<StoreAccess> open_gcs(const Properties& properties, StoreContext& context);
std::unique_ptr<StoreAccess> open_azure(const Properties& properties, StoreContext& context);

// Under the name that Iceberg's Java library has for it, or PyIceberg's.
bool asks_for_signer(const Properties& properties);

// Those of a table's or catalog's properties that are about storage.
Properties storage_properties(const Properties& properties);
// Those that another writer of our files must be given.
Properties java_properties(const Properties& properties);

Error unsupported_property(const std::string& key, const std::string& hint);
// A field of a store's answer, such as an <Error> document, or the empty string.
std::string xml_field(const HttpResponse& response, const std::string& name);

}  // namespace reble
