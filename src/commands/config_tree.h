#pragma once

#include "base/error.h"
#include "base/report.h"
#include "base/yaml.h"
#include "iceberg/metadata.h"

namespace reble {

// reble.yml with ${VAR}, the profile and REBLE_* applied. Keys are dotted paths, in any case.
// A value of the wrong form throws Error with Exit::Usage, naming where it came from.
class ConfigTree {
 public:
  ConfigTree(std::string_view bytes, std::string file, const std::string& profile,
             const Environment& environment);

  [[nodiscard]] const Json& root() const { return document_.root; }
  // Each marks its key as known.
  const Json& get(const std::string& key);
  std::string text(const std::string& key, const std::string& fallback = {});
  std::string choice(const std::string& key, const Strings& options);  // The first is the default.
  bool flag(const std::string& key, bool fallback);
  double number(const std::string& key, double fallback);  // Not negative.
  // A mapping, with nested keys joined by dots.
  Properties flat(const std::string& key);

  // The file and line, or the variable, that set it.
  [[nodiscard]] std::string origin(std::string key) const;
  [[nodiscard]] Error invalid(const std::string& key, const std::string& problem,
                              std::string hint = {}) const;
  void warn_of_unknown_keys(Report& report) const;

 private:
  void expand(Json& node, const std::string& path, const Environment& environment) const;
  void apply_profile(const std::string& profile);
  void apply_environment(const Environment& environment);
  void find_unknown(const Json& node, const std::string& path, Report& report) const;

  std::string file_;
  YamlDocument document_;
  std::string profile_;
  std::map<std::string, std::string> variables_;  // Which REBLE_* set each key.
  Strings known_;
};

// Replaces each ${NAME} by its value. Returns the first name that is not set, if any.
std::string fill_in(std::string& text, const Environment& environment);

// Nested keys joined by dots.
Properties flatten(const Json& mapping);

}  // namespace reble
