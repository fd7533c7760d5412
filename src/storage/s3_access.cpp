#include <format>

#include "net/aws_account.h"
#include "net/url.h"
#include "storage/store_kind.h"

namespace reble {
namespace {

// S3, and the stores that speak its protocol. The properties that protect files have the names of
// Iceberg's Java library.
class S3Access : public StoreAccess {
 public:
  S3Access(const Properties& properties, StoreContext& context)
      : properties_(properties),
        context_(context),
        account_(properties, context.environment, "s3.") {}

  [[nodiscard]] std::string endpoint() const override { return account_.endpoint("S3"); }

  std::string bucket_url(const std::string& bucket) override {
    const std::string name = url_encode(bucket);
    const std::string own = endpoint();
    std::string url = own.empty() ? aws_endpoint("s3", region_of(bucket)) : own;
    // Amazon's certificate does not cover a bucket with dots in its name.
    const bool in_host =
        flag_property(properties_, "s3.force-virtual-addressing") ||
        (own.empty() && !name.contains('.') && !flag_property(properties_, "s3.path-style-access"));
    return in_host ? url.insert(url.find("://") + 3, name + ".") : url + "/" + name;
  }

  void complete(const ObjectRequest& request, HttpRequest& prepared) override {
    if (request.starts_file()) protect_new_file(prepared.headers);
    if (is_signed_remotely()) {
      context_.signer(properties_, region_of(request.path.bucket), prepared);
      return;
    }
    prepared.signing = {account_.keys(), region_of(request.path.bucket), "s3"};
  }

  bool follows_bucket(const std::string& bucket, const HttpRequest& sent,
                      const HttpResponse& failure) override {
    const std::string region =
        property(failure.headers, "x-amz-bucket-region", xml_field(failure, "Region"));
    if (region.empty() ||
        region == (is_signed_remotely() ? region_of(bucket) : sent.signing.region) ||
        underscored(region, "-") != region)
      return false;
    const std::scoped_lock lock(context_.regions_mutex);
    context_.bucket_regions[bucket] = region;
    return true;
  }

  void was_refused(const HttpRequest& sent) override { account_.was_refused(sent.signing.keys); }

  [[nodiscard]] std::string source() const override {
    return is_signed_remotely() ? "the signer of the catalog" : account_.source();
  }

  // As in Java, any word but "true" turns them off.
  [[nodiscard]] bool allows_deletes() const override {
    return same_name(property(properties_, "s3.delete-enabled", "true"), "true");
  }

  [[nodiscard]] Properties delete_tags() const override {
    return properties_under(properties_, "s3.delete.tags.");
  }

  Properties java_access(const std::string& bucket, bool with_credentials) override {
    const AwsKeys keys = with_credentials && !is_signed_remotely() ? account_.keys() : AwsKeys();
    const bool is_in_path = bucket_url(bucket).ends_with("/" + url_encode(bucket));
    return {{"client.region", region_of(bucket)},
            {"s3.endpoint", endpoint()},
            {"s3.path-style-access", is_in_path ? "true" : ""},
            {"s3.access-key-id", keys.id},
            {"s3.secret-access-key", keys.secret},
            {"s3.session-token", keys.token}};
  }

 private:
  [[nodiscard]] bool is_signed_remotely() const {
    return context_.signer && asks_for_signer(properties_);
  }

  std::string region_of(const std::string& bucket) {
    {
      const std::scoped_lock lock(context_.regions_mutex);
      if (context_.bucket_regions.contains(bucket)) return context_.bucket_regions.at(bucket);
    }
    return account_.region();
  }

  void protect_new_file(Properties& headers) const {
    for (const char* key : {"s3.write.table-tag-enabled", "s3.write.namespace-tag-enabled"}) {
      if (flag_property(properties_, key))
        throw unsupported_property(key, "remove it; s3.write.tags.NAME gives every file a tag");
    }
    add_encryption(headers);
    for (const auto& [header, value] : Properties{
             {"x-amz-acl", property(properties_, "s3.acl")},
             {"x-amz-storage-class", property(properties_, "s3.write.storage-class")},
             {"x-amz-tagging", url_encode(properties_under(properties_, "s3.write.tags."))}}) {
      if (!value.empty()) headers[header] = value;
    }
  }

  void add_encryption(Properties& headers) const {
    const std::string type = lower(property(properties_, "s3.sse.type"));
    if (type.empty() || type == "none") return;
    const Properties algorithms{{"s3", "AES256"}, {"kms", "aws:kms"}, {"dsse-kms", "aws:kms:dsse"}};
    if (!algorithms.contains(type))
      throw Error(Exit::Usage, std::format("s3.sse.type {} is not supported", type),
                  "use s3, kms or dsse-kms");
    headers["x-amz-server-side-encryption"] = algorithms.at(type);
    if (type != "s3" && properties_.contains("s3.sse.key"))
      headers["x-amz-server-side-encryption-aws-kms-key-id"] = properties_.at("s3.sse.key");
  }

  Properties properties_;
  StoreContext& context_;
  AwsAccount account_;
};

}  // namespace

std::unique_ptr<StoreAccess> open_s3(const Properties& properties, StoreContext& context) {
  return std::make_unique<S3Access>(properties, context);
}

}  // namespace reble
