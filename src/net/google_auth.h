#pragma once

#include "net/oauth.h"

namespace reble {

// Google's application default credentials: a key file, gcloud's login, or the metadata server.
BearerToken::Fetched fetch_google_token(HttpClient& http, const Environment& environment);

}  // namespace reble
