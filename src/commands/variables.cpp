#include "commands/variables.h"

#include <format>
#include <ranges>

#include "base/printable.h"
#include "base/unicode.h"
#include "engine/duckdb/sql_text.h"
#include "project/variable_values.h"

namespace reble {
namespace {

constexpr std::string_view kDigits = "0123456789";
// A branch's record holds them.
constexpr size_t kMaxTypedKibibytes = 64;

bool is_variable_name(std::string_view name) {
  return !name.empty() && underscored(name) == name && !kDigits.contains(name[0]);
}

std::string typed_sql(const std::string& text) {
  if (text == "null") return "NULL";
  const auto lies_between = [&](char first, char last) {
    return text.size() > 1 && text.front() == first && text.back() == last;
  };
  if (lies_between('\'', '\'')) {
    const std::string inner = text.substr(1, text.size() - 2);
    if (!replace_all(inner, "''", "").contains('\''))
      return sql::text(replace_all(inner, "''", "'"));
  }
  try {
    if (lies_between('"', '"')) return sql::text(parse_json(text).get<std::string>());
    if (lies_between('[', ']')) {
      // The parser would pass over whatever follows a list, so something has to follow it.
      const YamlDocument pair = parse_yaml(std::format("[{}, end]", text), "");
      if (pair.root.size() == 2 && pair.root.back() == "end")
        return variable_sql(pair, "/0", pair.root.front());
    }
  } catch (const Error&) {
    return sql::text(text);  // It only looks like a list or a quoted string.
  }
  return unquoted_sql(text);
}

// Returns whether it had any ${NAME}.
bool fill_from(const Environment& environment, Json& node) {
  bool is_filled = false;
  if (node.is_structured()) {
    for (Json& item : node) is_filled |= fill_from(environment, item);
  }
  if (!node.is_string()) return is_filled;
  auto& text = node.get_ref<std::string&>();
  is_filled = text.contains("${");
  if (const std::string unset = fill_in(text, environment); !unset.empty())
    throw Error(Exit::Usage, std::format("${{{}}} is not set", unset), "export it first");
  return is_filled;
}

class VariableReader {
 public:
  VariableReader(std::string_view bytes, const std::string& file, const Environment& environment)
      : file_(file), document_(parse_yaml(bytes, file)), environment_(environment) {}

  DefinitionList read(const std::string& profile) {
    if (document_.root.is_object()) read_section(document_.root, "");
    for (const auto& [key, profiles] : document_.root.items()) {
      if (same_name(key, "profiles") && profiles.is_object() &&
          member(profiles, profile).is_object())
        read_section(profiles.at(profile), std::format("/{}/{}", key, profile));
    }
    constexpr std::string_view prefix = "REBLE_VARIABLES__";
    for (const auto& [name, value] : environment_) {
      if (!name.starts_with(prefix)) continue;
      if (!is_utf8(value)) throw Error(Exit::Usage, name + " is not UTF-8");
      add({.name = lower(name.substr(prefix.size())),
           .text = typed_sql(value),
           .file = name,
           .supply = Definition::Supply::Surroundings});
    }
    return {std::from_range, found_ | std::views::values};
  }

 private:
  void read_section(const Json& parent, const std::string& parent_path) {
    for (const auto& [key, values] : parent.items()) {
      if (!same_name(key, "variables") || values.is_null()) continue;
      const std::string section = std::format("{}/{}", parent_path, key);
      if (!values.is_object()) refuse(section, "variables must map each name to its value");
      std::set<std::string> names;
      for (const auto& [name, written] : values.items()) {
        const std::string path = std::format("{}/{}", section, name);
        if (!is_variable_name(name))
          refuse(path,
                 std::format("'{}' cannot be a variable's name, which is of letters, digits and _",
                             name));
        if (!names.insert(lower(name)).second)
          refuse(path, std::format("the variable {} is set twice, in different case", name));
        Json value = written;
        const bool is_filled = fill_from(environment_, value);
        add({.name = name,
             .text = variable_sql(document_, path, value),
             .file = file_,
             .supply = is_filled ? Definition::Supply::Surroundings : Definition::Supply::File});
      }
    }
  }

  void add(Definition value) {
    const std::string name = lower(value.name);
    found_[name] = define(std::move(value));
  }

  [[noreturn]] void refuse(const std::string& path, const std::string& message) const {
    const auto line = document_.lines.find(lower(replace_all(path.substr(1), "/", ".")));
    throw Error(
        Exit::Usage,
        std::format("{}:{}: {}", file_, line == document_.lines.end() ? 1 : line->second, message),
        "write it as in: variables: {vat: 0.2}");
  }

  const std::string& file_;
  YamlDocument document_;
  const Environment& environment_;
  std::map<std::string, DefinitionPtr> found_;
};

}  // namespace

DefinitionList read_variables(std::string_view bytes, const std::string& file,
                              const std::string& profile, const Environment& environment) {
  return VariableReader(bytes, file, environment).read(profile);
}

void refuse_long_variables(const Strings& typed) {
  if (join(typed, "").size() > kMaxTypedKibibytes << 10)
    throw Error(Exit::Usage, std::format("--var takes at most {} KiB in all", kMaxTypedKibibytes),
                "put long values in reble.yml, or in a table");
}

Properties typed_variables(const Strings& pairs) {
  Properties values;
  refuse_long_variables(pairs);
  for (const std::string& pair : pairs) {
    const size_t equals = pair.find('=');
    const std::string name = lower(trim(pair.substr(0, equals)));
    if (equals == std::string::npos || !is_variable_name(name) || !is_utf8(pair))
      throw Error(Exit::Usage, std::format("--var cannot read '{}'", shortened(pair, 60)),
                  "write it in UTF-8, as in: --var vat=0.19");
    if (!values.try_emplace(name, pair.substr(equals + 1)).second)
      throw Error(Exit::Usage, std::format("--var sets {} twice", name),
                  std::format("for a list, write --var '{}=[1, 2]'", name));
  }
  return values;
}

DefinitionPtr typed_variable(const std::string& name, const std::string& typed) {
  return define({.name = name,
                 .text = typed_sql(typed),
                 .file = "--var",
                 .supply = Definition::Supply::CommandLine,
                 .typed = typed});
}

}  // namespace reble
