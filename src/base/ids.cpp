#include "base/ids.h"

#include <openssl/evp.h>
#include <openssl/sha.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <limits>

#include "base/error.h"
#include "base/text.h"

namespace reble {

std::string sha256_hex(std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  return to_hex({reinterpret_cast<const char*>(digest.data()), digest.size()});
}

std::string to_base64(std::string_view bytes) {
  std::string text(((bytes.size() + 2) / 3 * 4) + 1, '\0');
  text.resize(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                              reinterpret_cast<const unsigned char*>(bytes.data()),
                              static_cast<int>(bytes.size())));
  return text;
}

std::string random_bytes(size_t count) {
  std::string bytes(count, '\0');
  if (getentropy(bytes.data(), count) != 0) throw Error("the system gives no random numbers");
  return bytes;
}

std::string random_hex(size_t digits) {
  return to_hex(random_bytes((digits + 1) / 2)).substr(0, digits);
}

std::string random_uuid() {
  std::string bytes = random_bytes(16);
  bytes[6] = static_cast<char>((bytes[6] & 0x0F) | 0x40);
  bytes[8] = static_cast<char>((bytes[8] & 0x3F) | 0x80);
  return format_uuid(bytes);
}

int64_t random_positive_id() {
  int64_t id = 0;
  std::memcpy(&id, random_bytes(sizeof id).data(), sizeof id);
  return (id & std::numeric_limits<int64_t>::max()) | 1;
}

std::string format_uuid(std::string_view bytes) {
  std::string text = to_hex(bytes);
  for (const size_t at : {8, 13, 18, 23}) text.insert(at, "-");
  return text;
}

}  // namespace reble
