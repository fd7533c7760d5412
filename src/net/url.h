#pragma once

#include "base/properties.h"

namespace reble {

// Leaves letters, digits, "-._~" and the characters of `keep` as they are.
std::string url_encode(std::string_view text, std::string_view keep = {});
std::string url_decode(std::string_view text);
// "a=1&b=2", for a query or a form.
std::string url_encode(const Properties& fields);
// For messages: without user, password and query.
std::string shown_url(std::string_view url);
Strings passwords_in(std::string_view url);
// Whether the two have one scheme, host and port.
bool same_origin(std::string_view a, std::string_view b);

// Makes a server's words fit to show: on one line, not too long, and without these secrets.
std::string quotable(std::string text, const Strings& secrets = {});

}  // namespace reble
