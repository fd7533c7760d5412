#pragma once

#include "base/error.h"
#include "net/aws_account.h"
#include "net/oauth.h"
#include "storage/storage.h"

namespace reble {

struct ObjectPath {
  bool is_google = false;
  std::string bucket;
  std::string key;

  // Empty for a location that is in neither S3 nor GCS. Keys are not percent-decoded.
  static std::optional<ObjectPath> parse(std::string_view location);
  // One spelling for s3://, s3a:// and s3n://.
  [[nodiscard]] std::string text() const;
};

struct ObjectRequest {
  std::string method = "GET";
  ObjectPath path;
  Properties query;
  Properties headers;
  std::string_view body;
};

// S3, the stores that speak its protocol, and GCS through its XML API. Thread-safe.
class ObjectStore {
 public:
  explicit ObjectStore(Environment environment) : environment_(std::move(environment)) {}

  // Under PyIceberg's names. Only before the first request.
  void configure(const Properties& properties);
  // Properties that a catalog handed out for the files under a prefix. `renew` asks it again.
  void grant(const std::string& prefix, const Properties& vended,
             const std::function<Properties()>& renew);

  // Signs it, renewing credentials and following the bucket to its region where needed.
  HttpResponse send(const ObjectRequest& request);
  // Why a request failed. Exit::Usage unless the fault is one file's.
  Error explain(const ObjectRequest& request, const HttpResponse& response);
  // Throws that unless it succeeded.
  HttpResponse require(const ObjectRequest& request);

  std::vector<ListedFile> list(const ObjectPath& folder);
  // See Storage.
  Properties java_access(const ObjectPath& path, bool with_credentials);

 private:
  using Grant = Expiring<Properties>;

  // What one set of properties gives.
  struct Access {
    Access(const Properties& given, const Environment& environment, HttpClient& http);

    Properties properties;
    AwsAccount aws;
    BearerToken google;
  };

  HttpClient& http();
  std::shared_ptr<Grant> grant_for(const ObjectRequest& request);
  Access& access_with(const Properties& vended);
  std::string region_of(Access& access, const std::string& bucket);
  std::string bucket_url(Access& access, const ObjectPath& path);
  HttpRequest prepare(Access& access, const ObjectRequest& request);

  Environment environment_;
  Properties properties_;
  std::mutex mutex_;
  std::unique_ptr<HttpClient> http_;
  std::map<std::string, std::shared_ptr<Grant>> grants_;
  std::map<Properties, std::unique_ptr<Access>> accesses_;
  Properties bucket_regions_;
};

// Those of a table's or catalog's properties that are about storage.
Properties storage_properties(const Properties& properties);

}  // namespace reble
