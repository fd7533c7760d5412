#include "storage/store_kind.h"

#include <pugixml.hpp>

#include <format>

namespace reble {
namespace {

Properties with_any_prefix(const Properties& properties, Strings StoreKind::* prefixes) {
  Properties kept;
  for (const StoreKind& kind : store_kinds()) {
    for (const std::string& prefix : kind.*prefixes) {
      for (const auto& entry : properties) {
        if (entry.first.starts_with(prefix)) kept.insert(entry);
      }
    }
  }
  return kept;
}

}  // namespace

std::span<const StoreKind> store_kinds() {
  // Never destroyed, since a host's threads may use a store while the process exits.
  static const auto& kinds = *new std::vector<StoreKind>{
      {.scheme = "s3",
       .other_schemes = {"s3a", "s3n"},
       .property_prefixes = {"s3.", "client.", "signer."},
       .java_prefixes = {"s3.sse.", "s3.acl", "s3.write.", "s3.delete"},
       .endpoint_property = "s3.endpoint",
       .endpoint_hint = "check s3.endpoint, with its http:// or https://, and s3.region",
       .vended_property = "s3.access-key-id",
       .expiry_property = "s3.session-token-expires-at-ms",
       .displaced_properties = {"s3.session-token", "client.session-token", "s3.role-arn",
                                "client.role-arn", "s3.anonymous"},
       .open = open_s3},
      {.scheme = "gs",
       .other_schemes = {"gcs"},
       .property_prefixes = {"gcs."},
       .java_prefixes = {"gcs.service.host", "gcs.user-project", "gcs.project-id"},
       .endpoint_property = "gcs.service.host",
       .endpoint_hint = "check gcs.service.host",
       .vended_property = "gcs.oauth2.token",
       .expiry_property = "gcs.oauth2.token-expires-at",
       .displaced_properties = {"gcs.hmac-key-id", "gcs.hmac-secret"},
       .open = open_gcs},
      {.scheme = "abfss",
       .other_schemes = {"abfs", "wasb", "wasbs"},
       .property_prefixes = {"adls."},
       .java_prefixes = {"adls.connection-string."},
       .endpoint_property = "adls.blob-storage-authority",
       .endpoint_hint = "check the account in the location, and any adls.account-host, "
                        "adls.blob-storage-authority or adls.connection-string",
       .vended_property = "adls.sas-token",
       .expiry_property = "adls.sas-token-expires-at-ms",
       .open = open_azure}};
  return kinds;
}

std::optional<ObjectPath> ObjectPath::parse(std::string_view location) {
  const size_t end = location.find("://");
  if (end == std::string_view::npos) return std::nullopt;
  const std::string scheme = lower(location.substr(0, end));
  const std::string_view rest = location.substr(end + 3);
  const size_t slash = std::min(rest.find('/'), rest.size());
  for (const StoreKind& kind : store_kinds()) {
    if (scheme != kind.scheme && !std::ranges::contains(kind.other_schemes, scheme)) continue;
    std::string bucket(rest.substr(0, slash));
    // An Azure account has two hosts for the same files.
    if (kind.open == open_azure) bucket = replace_all(lower(bucket), ".blob.", ".dfs.");
    return ObjectPath{&kind, std::move(bucket),
                      std::string(rest.substr(std::min(slash + 1, rest.size())))};
  }
  return std::nullopt;
}

std::string ObjectPath::text() const {
  return std::format("{}://{}/{}", kind->scheme, bucket, key);
}

bool asks_for_signer(const Properties& properties) {
  return flag_property(properties, "s3.remote-signing-enabled") ||
         (property(properties, "s3.signer") == "S3V4RestSigner" &&
          !properties.contains("s3.remote-signing-enabled"));
}

Properties storage_properties(const Properties& properties) {
  return with_any_prefix(properties, &StoreKind::property_prefixes);
}

Properties java_properties(const Properties& properties) {
  return with_any_prefix(properties, &StoreKind::java_prefixes);
}

Error unsupported_property(const std::string& key, const std::string& hint) {
  return {Exit::Usage,
          std::format("the storage property {} is not supported, and no file is written without it",
                      key),
          hint};
}

std::string xml_field(const HttpResponse& response, const std::string& name) {
  pugi::xml_document document;
  document.load_buffer(response.body.data(), response.body.size());
  return document.select_node(("//" + name).c_str()).node().child_value();
}

}  // namespace reble
