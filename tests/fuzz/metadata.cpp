#include "iceberg/metadata.h"

#include "fuzz.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace reble;
  std::string written;
  fuzz::allowing_refusal([&] {
    const TableMetadata table = parse_metadata(fuzz::as_text(data, size));
    for (const PartitionSpec& spec : table.specs) std::ignore = table.partition_types(spec);
    written = dump_json(to_json(table));
  });
  // Whatever we can read, we write in a form that reads back the same.
  if (!written.empty()) fuzz::require(dump_json(to_json(parse_metadata(written))) == written);
  return 0;
}
