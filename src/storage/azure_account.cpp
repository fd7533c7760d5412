#include "storage/azure_account.h"

#include <format>

#include "base/error.h"
#include "net/url.h"

namespace reble {
namespace {

constexpr std::string_view kPublicCloud = "core.windows.net";

// A token must not go to whichever host a table's metadata names.
bool is_microsofts(const std::string& host) {
  return std::ranges::any_of(std::array{".core.windows.net", ".core.chinacloudapi.cn",
                                        ".core.usgovcloudapi.net", ".fabric.microsoft.com"},
                             [&](const char* suffix) { return host.ends_with(suffix); });
}

// Under the names of our own properties.
Properties from_connection_string(const std::string& text) {
  Properties parts;
  for (const std::string& part : split_list(text, ";"))
    parts[lower(part.substr(0, part.find('=')))] = part.substr(part.find('=') + 1);
  Properties given{{"account-name", property(parts, "accountname")},
                   {"account-key", property(parts, "accountkey")},
                   {"sas-token", property(parts, "sharedaccesssignature")},
                   {"endpoint", property(parts, "blobendpoint")}};
  if (given["endpoint"].empty() && parts.contains("endpointsuffix"))
    given["account-host"] = given["account-name"] + ".blob." + parts["endpointsuffix"];
  return given;
}

// The properties win over the connection string, and that over the environment.
Properties own_settings(const Properties& properties, const Environment& environment) {
  const Properties java{{"account-name", property(properties, "adls.auth.shared-key.account.name")},
                        {"account-key", property(properties, "adls.auth.shared-key.account.key")}};
  const Properties variables{{"account-name", property(environment, "AZURE_STORAGE_ACCOUNT_NAME")},
                             {"account-key", property(environment, "AZURE_STORAGE_ACCOUNT_KEY")},
                             {"sas-token", property(environment, "AZURE_STORAGE_SAS_TOKEN")}};
  const bool has_login =
      !first_property(properties,
                      {"adls.account-key", "adls.sas-token", "adls.token", "adls.client-secret",
                       "adls.connection-string", "adls.auth.shared-key.account.key"})
           .empty();
  Properties settings;
  for (Properties source : {properties_under(properties, "adls."), java,
                            from_connection_string(property(properties, "adls.connection-string")),
                            has_login ? Properties()
                                      : from_connection_string(property(
                                            environment, "AZURE_STORAGE_CONNECTION_STRING")),
                            has_login ? Properties() : variables}) {
    std::erase_if(source, [](const auto& entry) { return entry.second.empty(); });
    settings.merge(source);
  }
  return settings;
}

// Empty for the one that follows from the location.
std::string own_endpoint(const Properties& settings, const std::string& account) {
  if (settings.contains("endpoint")) return settings.at("endpoint");
  const std::string scheme = property(settings, "blob-storage-scheme", "https");
  if (settings.contains("account-host")) return scheme + "://" + settings.at("account-host");
  const std::string authority = property(settings, "blob-storage-authority");
  if (authority.empty()) return {};
  return authority.starts_with('.') ? std::format("{}://{}{}", scheme, account, authority)
                                    : std::format("{}://{}/{}", scheme, authority, account);
}

}  // namespace

AzureAccount::AzureAccount(const Properties& properties, const Environment& environment,
                           const std::string& bucket) {
  Properties settings = own_settings(properties, environment);
  const std::string own_name = property(settings, "account-name");
  const size_t at = bucket.find('@');
  if (at == std::string::npos && own_name.empty())
    throw Error(Exit::Usage, std::format("the Azure container {} has no account", bucket),
                "set adls.account-name under warehouse.catalog");
  host = at == std::string::npos ? std::format("{}.dfs.{}", own_name, kPublicCloud)
                                 : bucket.substr(at + 1);
  const std::string account = host.substr(0, host.find('.'));
  const std::string blob_host = replace_all(host, ".dfs.", ".blob.");
  if (!own_name.empty() && !same_name(own_name, account)) {
    for (const char* key : {"account-key", "sas-token", "endpoint", "account-host"})
      settings.erase(key);
  }
  const auto for_account = [&](const std::string& key) {
    return first_property(settings, {key + "." + host, key + "." + blob_host, key + "." + account});
  };
  // Under this name Iceberg's Java library, and so a catalog, has an account's endpoint.
  std::string endpoint = for_account("connection-string");
  if (!endpoint.starts_with("http")) endpoint = own_endpoint(settings, account);
  if (underscored(host, ".-") != host || (endpoint.empty() && !is_microsofts(host)))
    throw Error(Exit::Usage, std::format("{} is no host of Azure Storage", quotable(host)),
                "correct the location, or set adls.account-host under warehouse.catalog");
  container_url =
      std::format("{}/{}", trim(endpoint.empty() ? "https://" + blob_host : endpoint, "/"),
                  url_encode(bucket.substr(0, at)));
  const std::string vended = for_account("sas-token");
  login = {.sas_token =
               std::string(trim(vended.empty() ? property(settings, "sas-token") : vended, "?")),
           .account = account,
           .account_key = property(settings, "account-key"),
           .token = property(settings, "token"),
           .tenant_id = property(settings, "tenant-id"),
           .client_id = property(settings, "client-id"),
           .client_secret = property(settings, "client-secret")};
}

}  // namespace reble
