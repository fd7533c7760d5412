#include "commands/config_tree.h"

#include <cmath>
#include <format>

#include "base/spelling.h"

namespace reble {
namespace {

// The key as the mapping spells it.
std::string spelling(const Json& mapping, const std::string& key) {
  if (!mapping.is_object() || mapping.contains(key)) return key;
  for (const auto& entry : mapping.items()) {
    if (same_name(entry.key(), key)) return entry.key();
  }
  return key;
}

Json& section(Json& parent, const std::string& key) {
  if (!parent.is_object()) parent = Json::object();
  return parent[spelling(parent, key)];
}

std::string child_path(const std::string& path, const std::string& key) {
  return path.empty() ? lower(key) : path + "." + lower(key);
}

// A value that is not YAML, such as some passwords, is taken as it stands.
Json environment_value(const std::string& text) {
  try {
    return parse_yaml(text, "").root;
  } catch (const Error&) {
    return text;
  }
}

// The default would stand in for a misspelt key, and tables could land in the wrong place.
std::string intended_key(const Strings& known, const std::string& section, const std::string& key) {
  for (const std::string path : {"warehouse.namespace", "warehouse.default_base", "lineage.dialect",
                                 "lineage.models_path", "branching.git_sync"}) {
    if (path.ends_with("." + key) && std::ranges::contains(known, path)) return path;
  }
  const std::string prefix = section.empty() ? "" : section + ".";
  for (const std::string& path : known) {
    if (!path.starts_with(prefix)) continue;
    const std::string rest = path.substr(prefix.size());
    const std::string name = key.contains('.') ? rest : split(rest, '.').front();
    if (is_near_miss(key, name)) return prefix + name;
  }
  return {};
}

}  // namespace

std::string fill_in(std::string& text, const Environment& environment) {
  for (size_t start = 0; (start = text.find("${", start)) != std::string::npos;) {
    const size_t end = text.find('}', start);
    if (end == std::string::npos) break;
    const std::string name = text.substr(start + 2, end - start - 2);
    if (!environment.contains(name)) return name.empty() ? " " : name;
    text.replace(start, end - start + 1, environment.at(name));
    start += environment.at(name).size();
  }
  return {};
}

Properties flatten(const Json& mapping) {
  Properties flat;
  for (const auto& [key, value] : mapping.items()) {
    if (value.is_object()) {
      for (const auto& [inner, text] : flatten(value))
        flat[std::format("{}.{}", key, inner)] = text;
    } else if (!value.is_null()) {
      flat[key] = value.is_string() ? value.get<std::string>() : dump_json(value);
    }
  }
  return flat;
}

ConfigTree::ConfigTree(std::string_view bytes, std::string file, const std::string& profile,
                       const Environment& environment)
    : file_(std::move(file)), document_(parse_yaml(bytes, file_)) {
  if (!document_.root.is_object())
    throw Error(Exit::Usage, file_ + ":1: expected keys such as 'warehouse:'",
                "reble init --yes writes a new file");
  expand(document_.root, "", environment);
  apply_profile(profile);
  apply_environment(environment);
}

void ConfigTree::expand(Json& node, const std::string& path, const Environment& environment) const {
  if (node.is_structured()) {
    for (const auto& entry : node.items())
      expand(entry.value(), node.is_object() ? child_path(path, entry.key()) : path, environment);
  }
  if (!node.is_string()) return;
  if (const std::string name = fill_in(node.get_ref<std::string&>(), environment); !name.empty())
    throw invalid(path, std::format("uses ${{{}}}, which is not set", name), "export it first");
}

void ConfigTree::apply_profile(const std::string& profile) {
  const Json profiles = get("profiles");
  if (profile.empty()) return;
  if (!profiles.contains(profile)) {
    Strings names;
    for (const auto& entry : profiles.items()) names.push_back(entry.key());
    throw Error(Exit::Usage, std::format("{} has no profile {}", file_, profile),
                names.empty() ? "" : "it has " + join(names));
  }
  const Json& overlays = profiles.at(profile);
  if (!overlays.is_object() && !overlays.is_null())
    throw invalid("profiles." + lower(profile), "must hold sections");
  profile_ = lower(profile);
  for (const auto& [name, overlay] : overlays.items()) {
    Json& target = section(document_.root, name);
    if (!overlay.is_object() && !overlay.is_null()) target = overlay;
    if (!overlay.is_object()) continue;
    for (const auto& [key, value] : overlay.items()) section(target, key) = value;
  }
}

void ConfigTree::apply_environment(const Environment& environment) {
  for (const auto& [name, value] : environment) {
    if (!name.starts_with("REBLE_") || !name.contains("__")) continue;
    const Strings path = split(replace_all(lower(name.substr(6)), "__", "\n"), '\n');
    Json* node = &document_.root;
    for (const std::string& key : path) node = &section(*node, key);
    *node = environment_value(value);
    variables_[join(path, ".")] = name;
  }
}

std::string ConfigTree::origin(std::string key) const {
  for (const auto& [path, variable] : variables_) {
    if (path == key) return variable;
  }
  while (true) {
    for (const std::string& path : {std::format("profiles.{}.{}", profile_, key), key}) {
      if (document_.lines.contains(path))
        return std::format("{}:{}", file_, document_.lines.at(path));
    }
    if (!key.contains('.')) return file_;
    key.resize(key.rfind('.'));
  }
}

Error ConfigTree::invalid(const std::string& key, const std::string& problem,
                          std::string hint) const {
  return {Exit::Usage, std::format("{}: {} {}", origin(key), key, problem), std::move(hint)};
}

const Json& ConfigTree::get(const std::string& key) {
  known_.push_back(key);
  const Json* node = &document_.root;
  std::string path;
  for (const std::string& part : split(key, '.')) {
    if (!node->is_object() && !node->is_null()) throw invalid(path, "must hold keys, not a value");
    node = &member(*node, spelling(*node, part));
    path = child_path(path, part);
  }
  return *node;
}

std::string ConfigTree::text(const std::string& key, const std::string& fallback) {
  const Json& value = get(key);
  if (value.is_structured()) throw invalid(key, "must be a single value");
  const std::string given(trim(value.is_null() ? "" : value.get<std::string>()));
  return given.empty() ? fallback : given;
}

std::string ConfigTree::choice(const std::string& key, const Strings& options) {
  std::string value = lower(text(key, options.front()));
  if (!std::ranges::contains(options, value))
    throw invalid(key, std::format("cannot be '{}'", value), "use " + join(options, " or "));
  return value;
}

bool ConfigTree::flag(const std::string& key, bool fallback) {
  const std::string value = lower(text(key, fallback ? "true" : "false"));
  if (const auto parsed = parse_flag(value)) return *parsed;
  throw invalid(key, std::format("cannot be '{}'", value), "use true or false");
}

double ConfigTree::number(const std::string& key, double fallback) {
  const std::string value = text(key);
  const double parsed =
      value.empty() ? fallback : parse_number<double>(replace_all(value, "_", "")).value_or(-1);
  if (std::isnan(parsed) || parsed < 0 || parsed > 1e9)
    throw invalid(key, std::format("cannot be '{}'", value), "use a number from 0 to 1000000000");
  return parsed;
}

Properties ConfigTree::flat(const std::string& key) {
  const Json& mapping = get(key);
  if (!mapping.is_object() && !mapping.is_null()) throw invalid(key, "must hold keys, not a value");
  return flatten(mapping);
}

void ConfigTree::find_unknown(const Json& node, const std::string& path, Report& report) const {
  for (const auto& [key, value] : node.items()) {
    const std::string child = child_path(path, key);
    // A dotted key is not the nested one that it looks like.
    const bool plain = !key.contains('.');
    if (plain && std::ranges::contains(known_, child)) continue;
    if (plain && std::ranges::any_of(known_, [&](const std::string& known) {
          return known.starts_with(child + ".");
        })) {
      find_unknown(value, child, report);
    } else if (const std::string meant = intended_key(known_, path, lower(key)); !meant.empty()) {
      throw invalid(child, std::format("is an unknown key; did you mean {}?", meant),
                    plain ? "correct, move or remove it"
                          : "write each part on a line of its own, indented below the last");
    } else {
      report.warn(std::format("{}: unknown key {}", origin(child), child));
    }
  }
}

void ConfigTree::warn_of_unknown_keys(Report& report) const {
  find_unknown(document_.root, "", report);
}

}  // namespace reble
