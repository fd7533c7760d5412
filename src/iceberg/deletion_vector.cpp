#include "iceberg/deletion_vector.h"

#include "iceberg/scan.h"

namespace reble {

DataFile write_deletion_vector(Storage& storage, const std::string& path,
                               const Positions& positions, const std::string& data_file) {
  const std::string magic = "PFA1";
  const std::string blob = positions.to_deletion_vector();
  // A vector's snapshot and sequence number are those of its manifest entry.
  const Json about = {
      {"type", "deletion-vector-v1"},
      {"fields", {kPositionFieldId}},
      {"snapshot-id", -1},
      {"sequence-number", -1},
      {"offset", magic.size()},
      {"length", blob.size()},
      {"properties",
       {{"referenced-data-file", data_file}, {"cardinality", std::to_string(positions.count())}}}};
  const std::string footer = dump_json({{"blobs", Json::array({about})}});
  // The footer's length, least byte first, and then flags that say it is not compressed.
  const auto length_and_flags = std::bit_cast<std::array<char, 8>>(uint64_t{footer.size()});
  const std::string bytes = magic + blob + magic + footer +
                            std::string(length_and_flags.begin(), length_and_flags.end()) + magic;
  storage.write(path, bytes);
  return {.content = Content::PositionDeletes,
          .path = path,
          .format = "PUFFIN",
          .record_count = positions.count(),
          .size_bytes = std::ssize(bytes),
          .referenced_data_file = data_file,
          .content_offset = std::ssize(magic),
          .content_size = std::ssize(blob)};
}

}  // namespace reble
