#include "commands/quantities.h"

#include <format>

#include "base/clock.h"

namespace reble {
namespace {

// Each unit's spellings, with a space around each.
using Units = std::vector<std::pair<std::string_view, int64_t>>;

std::optional<int64_t> quantity(const Arguments& arguments, const std::string& name,
                                const Units& units, std::string_view examples) {
  const std::string text = lower(trim(arguments.text(name)));
  if (text.empty()) return std::nullopt;
  const size_t end = std::min(text.find_first_not_of("0123456789."), text.size());
  const auto number = parse_number<double>(text.substr(0, end));
  const std::string unit = std::format(" {} ", trim(text.substr(end)));
  if (number == 0.0 && end == text.size()) return 0;
  for (const auto& [spellings, size] : units) {
    if (number && spellings.contains(unit))
      return static_cast<int64_t>(std::min(*number * static_cast<double>(size), 1e18));
  }
  throw Error(Exit::Usage,
              std::format("--{} cannot be '{}'", replace_all(name, "_", "-"), arguments.text(name)),
              std::format("write it as in {}", examples));
}

}  // namespace

std::optional<int64_t> duration_ms(const Arguments& arguments, const std::string& name) {
  return quantity(arguments, name,
                  {{" ms ", 1},
                   {" s sec second seconds ", 1000},
                   {" m min minute minutes ", 60'000},
                   {" h hour hours ", 3'600'000},
                   {" d day days ", kMillisPerDay},
                   {" w week weeks ", 7 * kMillisPerDay}},
                  "90m, 36h or 7d");
}

std::optional<int64_t> size_bytes(const Arguments& arguments, const std::string& name) {
  return quantity(arguments, name,
                  {{"  b ", 1},
                   {" k kb kib ", 1 << 10},
                   {" m mb mib ", 1 << 20},
                   {" g gb gib ", 1 << 30},
                   {" t tb tib ", int64_t{1} << 40}},
                  "128MB or 1GB");
}

}  // namespace reble
