#include "commands/diff_config.h"

#include <cmath>
#include <format>

namespace reble {
namespace {

// From values, since a qualified model's name cannot be a part of a dotted path.
Leniency leniency_in(const ConfigTree& tree, const std::string& path, const Json& tolerance,
                     const Json& ignored) {
  Leniency leniency;
  if (!tolerance.is_null()) {
    if (tolerance.is_string())
      leniency.tolerance = parse_number<double>(trim(tolerance.get_ref<const std::string&>()));
    if (!(leniency.tolerance >= 0) || !std::isfinite(*leniency.tolerance))
      throw tree.invalid(path + ".tolerance", "must be a number of 0 or more",
                         "write it as 0.001 or 1e-9");
  }
  for (const Json& columns : ignored) {
    if (!columns.is_string() || ignored.is_object())
      throw tree.invalid(path + ".ignore_columns", "must be a list of column names",
                         "those of one model go under diff.models, or are written MODEL.COLUMN");
    leniency.ignored_columns.append_range(split_list(columns.get<std::string>(), ",;"));
  }
  return leniency;
}

}  // namespace

void read_diff_leniency(ConfigTree& tree, BranchSettings& settings) {
  settings.diff_leniency =
      leniency_in(tree, "diff", tree.get("diff.tolerance"), tree.get("diff.ignore_columns"));
  const Json& models = tree.get("diff.models");
  if (!models.is_object() && !models.is_null())
    throw tree.invalid("diff.models", "must map each model to its tolerance and ignore_columns");
  for (const auto& [model, given] : models.items()) {
    const std::string path = "diff.models." + lower(model);
    if (!given.is_object() && !given.is_null())
      throw tree.invalid(path, "must hold keys, not a value", "use tolerance or ignore_columns");
    Json own = Json::object();
    for (const auto& [key, value] : given.items()) {
      if (!same_name(key, "tolerance") && !same_name(key, "ignore_columns"))
        throw tree.invalid(path + "." + lower(key), "is an unknown key",
                           "use tolerance or ignore_columns");
      own[lower(key)] = value;
    }
    settings.diff_leniency_of[lower(model)] =
        leniency_in(tree, path, member(own, "tolerance"), member(own, "ignore_columns"));
  }
}

}  // namespace reble
