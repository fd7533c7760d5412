#pragma once

#include "net/oauth.h"

namespace reble {

struct GoogleLogin {
  std::string scopes;  // With spaces between them.
  std::string file;    // Empty: the application default credentials.
  std::string hint;    // For a failure.
};

inline constexpr const char* kGooglePlatformScope =
    "https://www.googleapis.com/auth/cloud-platform";

// From a key file, gcloud's login, or the metadata server.
BearerToken::Fetched fetch_google_token(HttpClient& http, const Environment& environment,
                                        const GoogleLogin& login);

}  // namespace reble
