#include "catalog/property_names.h"

#include <algorithm>
#include <array>

#include "base/properties.h"
#include "base/spelling.h"

namespace reble {
namespace {

// Those whose loss would send a request to another host, or under other credentials.
constexpr auto kWeightyProperties = std::to_array<std::string_view>({"uri",
                                                                     "ugi",
                                                                     "ref",
                                                                     "hive.request-timeout",
                                                                     "engine.hive.lock-enabled",
                                                                     "warehouse",
                                                                     "credential",
                                                                     "token",
                                                                     "scope",
                                                                     "oauth2-server-uri",
                                                                     "ssl.cabundle",
                                                                     "rest.sigv4-enabled",
                                                                     "rest.signing-name",
                                                                     "rest.signing-region",
                                                                     "s3.endpoint",
                                                                     "s3.region",
                                                                     "s3.access-key-id",
                                                                     "s3.secret-access-key",
                                                                     "s3.session-token",
                                                                     "s3.role-arn",
                                                                     "s3.sse.type",
                                                                     "s3.sse.key",
                                                                     "s3.acl",
                                                                     "s3.delete-enabled",
                                                                     "gcs.encryption-key",
                                                                     "glue.endpoint",
                                                                     "glue.region",
                                                                     "glue.access-key-id",
                                                                     "glue.secret-access-key",
                                                                     "glue.session-token",
                                                                     "adls.account-name",
                                                                     "adls.account-key",
                                                                     "adls.account-host",
                                                                     "adls.sas-token",
                                                                     "adls.connection-string",
                                                                     "adls.client-secret",
                                                                     "adls.client-id",
                                                                     "adls.tenant-id",
                                                                     "s3.remote-signing-enabled",
                                                                     "gcs.hmac-key-id",
                                                                     "gcs.hmac-secret",
                                                                     "gcs.oauth2.token",
                                                                     "gcs.service.host"});

}  // namespace

std::string_view intended_property(std::string_view name) {
  if (std::ranges::contains(kWeightyProperties, name) || name == "gcs.decryption-key") return {};
  const std::string plain = replace_all(lower(name), "_", "-");
  for (const std::string_view known : kWeightyProperties) {
    // PyIceberg's hf.endpoint and oss.endpoint are no slips for s3.endpoint.
    if (plain.starts_with(known.front()) &&
        edits_between(plain, known) <= (known.size() > 9 ? 2U : 1U))
      return known;
  }
  return {};
}

}  // namespace reble
