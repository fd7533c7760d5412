#include "catalog/view.h"

#include "fuzz.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace reble;
  fuzz::allowing_refusal(
      [&] { view_from_json({"default", "v"}, parse_json(fuzz::as_text(data, size))); });
  return 0;
}
