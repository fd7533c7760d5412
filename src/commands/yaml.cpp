#include "commands/yaml.h"

#include <yaml-cpp/yaml.h>

#include <format>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "base/unicode.h"

namespace reble {
namespace {

// Aliases can make a small file endless.
constexpr int kMaxNodes = 100'000;
constexpr int kMaxDepth = 50;

class Converter {
 public:
  explicit Converter(YamlDocument& document) : document_(document) {}

  Json convert(const YAML::Node& node, const std::string& path, int depth) {
    if (++nodes_ > kMaxNodes || depth > kMaxDepth)
      throw YAML::Exception(node.Mark(), "it is too large or nested too deeply");
    if (!node.IsNull())
      document_.places[at_] = std::format("{}:{}", node.Mark().line + 1, node.Mark().column + 1);
    if (node.IsScalar() && node.Tag() != "?") document_.quoted.insert(at_);
    if (node.IsScalar()) return node.Scalar();
    if (node.IsMap()) return convert_map(node, path, depth);
    if (!node.IsSequence()) return nullptr;
    Json items = Json::array();
    for (const auto& item : node)
      items.push_back(convert_child(item, std::to_string(items.size()), path, depth));
    return items;
  }

 private:
  Json convert_child(const YAML::Node& node, const std::string& step, const std::string& path,
                     int depth) {
    const std::string parent = std::exchange(at_, at_ + "/" + step);
    Json child = convert(node, path, depth + 1);
    at_ = parent;
    return child;
  }

  Json convert_map(const YAML::Node& node, const std::string& path, int depth) {
    Json object = Json::object();
    std::set<std::string> own_keys;
    for (const auto& entry : node) {
      const std::string key = entry.first.IsNull() ? "null" : entry.first.Scalar();
      if (key == "<<") {
        const Json merged = convert(entry.second, path, depth + 1);
        for (const Json& source : merged.is_array() ? merged : Json::array({merged})) {
          for (const auto& [name, value] : source.items()) object.emplace(name, Json(value));
        }
        continue;
      }
      if (!own_keys.insert(key).second)
        throw YAML::Exception(entry.first.Mark(), std::format("the key {} appears twice", key));
      const std::string child = path.empty() ? lower(key) : path + "." + lower(key);
      document_.lines[child] = entry.first.Mark().line + 1;
      object[key] = convert_child(entry.second, key, child, depth);
    }
    return object;
  }

  YamlDocument& document_;
  std::string at_;
  int nodes_ = 0;
};

}  // namespace

std::optional<bool> parse_flag(std::string_view text) {
  if (std::ranges::contains(Strings{"true", "yes", "on", "1"}, lower(text))) return true;
  if (std::ranges::contains(Strings{"false", "no", "off", "0"}, lower(text))) return false;
  return std::nullopt;
}

YamlDocument parse_yaml(std::string_view bytes, const std::string& file) {
  YamlDocument document;
  try {
    const std::string text = decode_text(bytes);
    int line = 0;
    for (const std::string& row : split(text, '\n')) {
      ++line;
      // The parser would take such a line for part of another key, without a word.
      const size_t start = row.find_first_not_of(' ');
      if (start != std::string::npos && !trim(row).empty() && !trim(row).starts_with('#') &&
          (row[start] == '\t' || row.substr(start).starts_with("\u00A0"))) {
        throw Error(std::format("line {} is indented with a tab or a no-break space", line),
                    "indent with plain spaces");
      }
    }
    document.root = Converter(document).convert(YAML::Load(text), "", 0);
  } catch (const YAML::Exception& error) {
    throw Error(Exit::Usage,
                std::format("{}:{}:{}: invalid YAML: {}", file, std::max(error.mark.line, 0) + 1,
                            std::max(error.mark.column, 0) + 1, error.msg));
  } catch (const Error& error) {
    throw Error(Exit::Usage, std::format("{}: {}", file, error.what()), error.hint());
  }
  return document;
}

}  // namespace reble
