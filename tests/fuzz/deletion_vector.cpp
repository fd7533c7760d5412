#include <array>
#include <string>

#include "fuzz.h"
#include "iceberg/compression.h"
#include "iceberg/positions.h"

namespace {

std::string big_endian(size_t number) {
  return {static_cast<char>(number >> 24), static_cast<char>(number >> 16),
          static_cast<char>(number >> 8), static_cast<char>(number)};
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace reble;
  const std::string raw(fuzz::as_text(data, size));
  // Also with a correct frame, or the checksum would keep every input from the bitmap's reader.
  const std::string body = "\xD1\xD3\x39\x64" + raw;
  for (const std::string& blob :
       {raw, big_endian(body.size()) + body + big_endian(crc32_of(body))}) {
    fuzz::allowing_refusal([&] {
      const Positions positions = Positions::from_deletion_vector(blob);
      constexpr std::array<int64_t, 6> rows{0, 1, 70'000, 1LL << 33, 5, 1};
      std::array<bool, rows.size()> kept{};
      positions.mark_kept(rows, kept);
      fuzz::require(kept[1] == kept[5] && (positions.count() > 0 || kept[0]));
    });
  }
  return 0;
}
