#pragma once

#include "catalog/rest/rest_client.h"

namespace reble {

// Has the catalog's signer put its headers on a request to S3. `store` are the properties that the
// catalog gave for the table. Throws Error with Exit::Usage if it refuses.
void sign_remotely(RestClient& client, const Properties& store, const std::string& region,
                   HttpRequest& request);

}  // namespace reble
