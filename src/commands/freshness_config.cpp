#include <format>

#include "commands/config.h"
#include "commands/quantities.h"

namespace reble {
namespace {

// dbt's {count: 12, period: hour} will do as well.
int64_t read_age(const ConfigTree& tree, const std::string& key, const Json& value) {
  const auto text_of = [](const Json& part) {
    return part.is_string() ? part.get<std::string>() : dump_json(part);
  };
  const bool is_counted = value.size() == 2 && value.contains("count") && value.contains("period");
  const std::string text =
      is_counted ? text_of(value.at("count")) + " " + text_of(value.at("period")) : text_of(value);
  if (const auto ms = parse_duration(text); ms > 0) return *ms;
  throw tree.invalid(key, std::format("cannot be '{}'", text),
                     "write a time above 0 with its unit, as in 90m, 26h, 2 days or 1d 12h");
}

void read_levels(const ConfigTree& tree, const std::string& key, const Json& levels,
                 AgeLimit& limit) {
  std::set<std::string> seen;
  for (const auto& [spelling, value] : levels.items()) {
    const std::string place = key + "." + lower(spelling);
    const std::string given = replace_all(lower(spelling), "-", "_");
    const std::string name = property({{"warning", "warn"},
                                       {"warn_after", "warn"},
                                       {"error_after", "error"},
                                       {"loaded_at_field", "column"}},
                                      given, given);
    if (name != "warn" && name != "error" && name != "column")
      throw tree.invalid(place, "is an unknown key", "a table takes warn, error and column");
    if (!seen.insert(name).second) throw tree.invalid(place, "repeats " + name);
    if (value.is_null()) continue;
    if (name != "column") {
      (name == "warn" ? limit.warn_ms : limit.error_ms) = read_age(tree, place, value);
    } else if (value.is_string()) {
      limit.column = trim(value.get_ref<const std::string&>());
    } else {
      throw tree.invalid(place, "must be one column's name");
    }
  }
  if (!limit.warn_ms && !limit.error_ms)
    throw tree.invalid(key, "has no largest age", "give it warn, error or both");
  if (limit.error_ms && limit.warn_ms > limit.error_ms)
    throw tree.invalid(key, "would be an error before it is a warning",
                       "make warn the shorter time");
}

}  // namespace

std::vector<AgeLimit> read_freshness(ConfigTree& tree) {
  const Json& tables = tree.get("freshness");
  if (!tables.is_object() && !tables.is_null())
    throw tree.invalid("freshness", "must map each table to its largest age",
                       "write it as in freshness: {raw_orders: 26h}");
  std::vector<AgeLimit> limits;
  for (const auto& [table, value] : tables.items()) {
    // A profile lifts a limit in this way.
    if (value.is_null()) continue;
    const std::string key = "freshness." + lower(table);
    AgeLimit& limit = limits.emplace_back(table, tree.origin(key));
    if (value.is_object() && !value.contains("count")) {
      read_levels(tree, key, value, limit);
    } else {
      limit.error_ms = read_age(tree, key, value);
    }
  }
  return limits;
}

}  // namespace reble
