#include "fuzz.h"
#include "iceberg/manifest.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace reble;
  fuzz::allowing_refusal([&] {
    for (const ManifestFile& manifest : parse_manifest_list(fuzz::as_text(data, size))) {
      fuzz::require(manifest.live_files().value_or(0) >= 0 &&
                    manifest.live_rows().value_or(0) >= 0);
    }
  });
  return 0;
}
