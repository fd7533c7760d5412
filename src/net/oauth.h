#pragma once

#include "net/expiring.h"
#include "net/http.h"

namespace reble {

using BearerToken = Expiring<std::string>;

// Sends a request to an OAuth2 token endpoint. Throws Error with Exit::Usage and this hint.
BearerToken::Fetched fetch_token(HttpClient& http, HttpRequest request, const Properties& form,
                                 const std::string& hint);

}  // namespace reble
