#pragma once

#include "azure_blobs/azure_blobs.h"

namespace reble {

// Where a container is, and how its account is logged in to.
struct AzureAccount {
  // `bucket` is "container@account.dfs.core.windows.net", or the container alone. A key, a SAS
  // token or an endpoint that is given for one account is never used for another.
  AzureAccount(const Properties& properties, const Environment& environment,
               const std::string& bucket);

  std::string host;  // As table locations have it.
  std::string container_url;
  azure::Login login;
};

}  // namespace reble
