#include "net/url.h"

#include <format>

#include "base/unicode.h"

namespace reble {
namespace {

constexpr size_t kMaxQuoted = 400;

// Whether the text starts with "user:password", as opposed to "host" or "host:port".
bool starts_with_login(std::string_view text) {
  const std::string_view first = text.substr(0, text.find_first_of("/?@"));
  const size_t colon = first.find_last_of(":]");
  return colon != std::string_view::npos &&
         first.find_first_not_of("0123456789", colon + 1) != std::string_view::npos;
}

// Where "user:password@" lies; empty if there is none. A password may itself hold '/', '?' or '@',
// and so may a query, as in "?user=me@example.com".
std::pair<size_t, size_t> user_part(std::string_view url) {
  const size_t start = url.contains("://") ? url.find("://") + 3 : 0;
  const std::string_view rest = url.substr(start);
  const size_t query = rest.find('?', starts_with_login(rest) ? rest.find('@') : 0);
  const size_t at =
      rest.rfind('@', rest.find('=', query) == std::string_view::npos ? rest.size() : query);
  return {start, at == std::string_view::npos ? 0 : at + 1};
}

std::string origin_of(std::string_view url) {
  const std::string shown = lower(shown_url(url));
  const std::string origin = shown.substr(0, shown.find('/', shown.find("://") + 3));
  const std::string_view usual_port = origin.starts_with("https:") ? ":443" : ":80";
  return origin.substr(0, origin.size() - (origin.ends_with(usual_port) ? usual_port.size() : 0));
}

}  // namespace

std::string url_encode(std::string_view text, std::string_view keep) {
  std::string encoded;
  for (const char c : text) {
    const bool plain = std::isalnum(static_cast<unsigned char>(c)) != 0 ||
                       std::string_view("-._~").contains(c) || keep.contains(c);
    encoded += plain && (c & 0x80) == 0 ? std::string(1, c)
                                        : std::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return encoded;
}

std::string url_decode(std::string_view text) {
  std::string decoded;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto byte =
        text[i] == '%' && i + 2 < text.size() ? from_hex(text.substr(i + 1, 2)) : std::nullopt;
    decoded += byte.value_or(std::string(1, text[i]));
    if (byte) i += 2;
  }
  return decoded;
}

std::string url_encode(const Properties& fields) {
  Strings pairs;
  for (const auto& [name, value] : fields)
    pairs.push_back(url_encode(name) + "=" + url_encode(value));
  return join(pairs, "&");
}

std::string shown_url(std::string_view url) {
  const auto [start, length] = user_part(url);
  const std::string shown = std::string(url).erase(start, length);
  return shown.substr(0, shown.find('?'));
}

Strings passwords_in(std::string_view url) {
  Strings found;
  const auto [start, length] = user_part(url);
  if (const std::string_view user = url.substr(start, length); user.contains(':'))
    found.emplace_back(user.substr(user.find(':') + 1, length - user.find(':') - 2));
  for (const std::string& field : split_list(url.substr(start + length), "?&")) {
    if (field.contains("password=")) found.push_back(field.substr(field.find('=') + 1));
  }
  return found;
}

bool same_origin(std::string_view a, std::string_view b) { return origin_of(a) == origin_of(b); }

std::string quotable(std::string text, const Strings& secrets) {
  for (const std::string& secret : secrets) {
    if (secret.size() < 4) continue;
    for (const std::string& form : {secret, url_encode(secret), url_decode(secret)})
      text = replace_all(text, form, "***");
  }
  return std::string(utf8_prefix(join(split_list(text, " \t\r\n"), " "), kMaxQuoted));
}

}  // namespace reble
