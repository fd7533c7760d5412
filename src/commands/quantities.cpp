#include "commands/quantities.h"

#include <format>

#include "base/clock.h"

namespace reble {
namespace {

// Each unit's spellings, with a space around each.
using Units = std::vector<std::pair<std::string_view, int64_t>>;

constexpr std::string_view kNumberCharacters = "0123456789.";
constexpr int64_t kLargestQuantity = 1'000'000'000'000'000'000;

// Of a text in lower case.
std::optional<int64_t> parse_quantity(std::string_view text, const Units& units) {
  const size_t end = std::min(text.find_first_not_of(kNumberCharacters), text.size());
  const auto number = parse_number<double>(text.substr(0, end));
  const std::string unit = std::format(" {} ", trim(text.substr(end)));
  if (number == 0.0 && end == text.size()) return 0;
  for (const auto& [spellings, size] : units) {
    if (number && spellings.contains(unit))
      return static_cast<int64_t>(
          std::min(*number * static_cast<double>(size), static_cast<double>(kLargestQuantity)));
  }
  return std::nullopt;
}

std::optional<int64_t> parse_size(std::string_view text) {
  return parse_quantity(lower(trim(text)), {{"  b ", 1},
                                            {" k kb kib ", 1 << 10},
                                            {" m mb mib ", 1 << 20},
                                            {" g gb gib ", 1 << 30},
                                            {" t tb tib ", int64_t{1} << 40}});
}

std::optional<int64_t> quantity(const Arguments& arguments, const std::string& name,
                                std::optional<int64_t> (*parse)(std::string_view),
                                std::string_view examples) {
  const std::string text = arguments.text(name);
  if (text.empty()) return std::nullopt;
  if (const auto parsed = parse(text)) return parsed;
  throw Error(Exit::Usage, std::format("--{} cannot be '{}'", replace_all(name, "_", "-"), text),
              std::format("write it as in {}", examples));
}

}  // namespace

std::optional<int64_t> parse_duration(std::string_view given) {
  std::string text = replace_all(replace_all(lower(trim(given)), " and ", " "), ", ", " ");
  if (text.starts_with('p')) {
    // In ISO 8601, an M before the T means months, which have no fixed length.
    if (text.find('m') < text.find('t')) return std::nullopt;
    text = replace_all(text.substr(1), "t", "");
  }
  if (text.empty()) return std::nullopt;
  int64_t total = 0;
  for (size_t start = 0; start < text.size();) {
    const size_t end =
        text.find_first_of(kNumberCharacters, text.find_first_not_of(kNumberCharacters, start));
    const auto part = parse_quantity(std::string_view(text).substr(start, end - start),
                                     {{" ms ", 1},
                                      {" s sec secs second seconds ", 1000},
                                      {" m min mins minute minutes ", 60'000},
                                      {" h hr hrs hour hours ", 3'600'000},
                                      {" d day days ", kMillisPerDay},
                                      {" w wk wks week weeks ", 7 * kMillisPerDay}});
    if (!part) return std::nullopt;
    total = std::min(total + *part, kLargestQuantity);
    start = end;
  }
  return total;
}

std::optional<int64_t> duration_ms(const Arguments& arguments, const std::string& name) {
  return quantity(arguments, name, parse_duration, "90m, 36h or 7d");
}

std::optional<int64_t> size_bytes(const Arguments& arguments, const std::string& name) {
  return quantity(arguments, name, parse_size, "128MB or 1GB");
}

}  // namespace reble
