#include "engine/parquet_annotation.h"

#include <cstring>

#include "base/error.h"
#include "base/text.h"

// The footer is in Thrift's compact protocol. A member starts with a byte that has the step from
// the number of the member before, and its type.
namespace reble {
namespace {

constexpr size_t kTrailerBytes = 8;  // The footer's length, and "PAR1".
constexpr char kNumber = 5;
constexpr char kText = 8;
constexpr char kStruct = 12;
constexpr char kEnd = 0;
constexpr int kGeometryMember = 17;
constexpr int kGeographyMember = 18;

std::string member_start(int step, char type) { return {static_cast<char>(step << 4 | type)}; }

std::string varint(uint64_t number) {
  std::string bytes;
  for (; number >= 0x80; number >>= 7) bytes += static_cast<char>(number | 0x80);
  return bytes + static_cast<char>(number);
}

std::string number_bytes(int64_t positive) { return varint(positive * 2); }

std::string text_bytes(const std::string& text) { return varint(text.size()) + text; }

std::string logical_type(const Type& type) {
  const Strings algorithms{"spherical", "vincenty", "thomas", "andoyer", "karney"};
  const bool is_geography = type.kind == Kind::Geography;
  Strings words = split_list(type.other_name, is_geography ? "()," : "()");
  words.resize(3);
  std::string members = words[1].empty() ? "" : member_start(1, kText) + text_bytes(words[1]);
  if (is_geography && !words[2].empty()) {
    const auto algorithm = std::ranges::find(algorithms, lower(words[2]));
    if (algorithm == algorithms.end()) throw Error("the type " + type.text() + " is not supported");
    members += member_start(1, kNumber) + number_bytes(algorithm - algorithms.begin());
  }
  return member_start(0, kStruct) +
         number_bytes(is_geography ? kGeographyMember : kGeometryMember) + members + kEnd + kEnd;
}

}  // namespace

void annotate_as_spatial(std::string& file, const Field& column) {
  // The last members of a plain binary column are its name, which is the 4th, and its id, the 9th.
  const std::string element_end = member_start(1, kText) + text_bytes(column.name) +
                                  member_start(5, kNumber) + number_bytes(column.id) + kEnd;
  uint32_t footer_bytes = 0;
  std::memcpy(&footer_bytes, &file.at(file.size() - kTrailerBytes), sizeof(footer_bytes));
  const size_t found = file.find(element_end, file.size() - kTrailerBytes - footer_bytes);
  if (found == std::string::npos)
    throw Error("column " + column.name + " is not where it should be in a file that DuckDB wrote");
  const std::string added = member_start(1, kStruct) + logical_type(column.type);
  file.insert(found + element_end.size() - 1, added);
  footer_bytes += added.size();
  std::memcpy(&file.at(file.size() - kTrailerBytes), &footer_bytes, sizeof(footer_bytes));
}

}  // namespace reble
