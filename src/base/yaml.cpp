#include "base/yaml.h"

#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/yaml.h>

#include <format>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "base/unicode.h"

namespace reble {
namespace {

constexpr size_t kMaxFileMebibytes = 2;
constexpr int kMaxYamlDepth = 50;
constexpr size_t kMaxYamlKeys = 10'000;
// Aliases can make a small file endless, so these two count each use of one.
constexpr int kMaxNodes = 100'000;
constexpr size_t kMaxExpandedMebibytes = 32;

std::string too_deep() {
  return std::format("it is nested more than {} levels deep", kMaxYamlDepth);
}

// What follows a second "---" must not be dropped in silence.
void refuse_second_document(const Strings& rows) {
  bool has_content = false;
  int ended_at = -1;
  for (int line = 0; line < std::ssize(rows); ++line) {
    std::string_view row = rows[line];
    const bool is_marker = (row.starts_with("---") || row.starts_with("...")) &&
                           (row.size() == 3 || row[3] == ' ' || row[3] == '\t');
    if (is_marker && has_content) ended_at = line;
    if (is_marker) row.remove_prefix(3);
    if (trim(row).empty() || trim(row).starts_with('#') || row.starts_with('%')) continue;
    if (ended_at >= 0)
      throw Error(std::format("line {} starts a second document", ended_at + 1),
                  "remove that line, or all that follows it");
    has_content = true;
  }
}

void refuse_odd_indents(const Strings& rows) {
  int line = 0;
  for (const std::string& row : rows) {
    ++line;
    // The parser would take such a line for part of another key, without a word.
    const size_t start = row.find_first_not_of(' ');
    if (start != std::string::npos && !trim(row).empty() && !trim(row).starts_with('#') &&
        (row[start] == '\t' || row.substr(start).starts_with("\u00A0"))) {
      throw Error(std::format("line {} is indented with a tab or a no-break space", line),
                  "indent with plain spaces");
    }
  }
}

class Converter {
 public:
  explicit Converter(YamlDocument& document) : document_(document) {}

  Json convert(const YAML::Node& node, const std::string& path, int depth) {
    check_limits(node, depth);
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
  void check_limits(const YAML::Node& node, int depth) {
    const auto refuse = [&](const std::string& why) { return YAML::Exception(node.Mark(), why); };
    if (depth > kMaxYamlDepth) throw refuse(too_deep());
    if (++nodes_ > kMaxNodes)
      throw refuse(std::format("it has more than {} values, counting each use of an alias",
                               with_commas(kMaxNodes)));
    bytes_ += at_.size() + node.Scalar().size();
    if (bytes_ > kMaxExpandedMebibytes << 20)
      throw refuse(std::format("it grows past {} MiB when aliases and keys are written out",
                               kMaxExpandedMebibytes));
  }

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
      if (object.size() >= kMaxYamlKeys)
        throw YAML::Exception(
            node.Mark(), std::format("a mapping has more than {} keys", with_commas(kMaxYamlKeys)));
      if (key == "<<") {
        const Json merged = convert(entry.second, path, depth + 1);
        for (const Json& source : merged.is_array() ? merged : Json::array({merged})) {
          if (!source.is_object())
            throw YAML::Exception(entry.first.Mark(), "<< takes a mapping, or a list of them");
          for (const auto& [name, value] : source.items()) object.emplace(name, Json(value));
        }
        continue;
      }
      if (!own_keys.insert(key).second)
        throw YAML::Exception(entry.first.Mark(), std::format("the key {} appears twice", key));
      const std::string child = path.empty() ? lower(key) : path + "." + lower(key);
      document_.lines[child] = entry.first.Mark().line + 1;
      document_.key_lines[at_ + "/" + key] = entry.first.Mark().line + 1;
      object[key] = convert_child(entry.second, key, child, depth);
    }
    return object;
  }

  YamlDocument& document_;
  std::string at_;
  int nodes_ = 0;
  size_t bytes_ = 0;
};

}  // namespace

std::optional<bool> parse_flag(std::string_view text) {
  if (std::ranges::contains(Strings{"true", "yes", "on", "1"}, lower(text))) return true;
  if (std::ranges::contains(Strings{"false", "no", "off", "0"}, lower(text))) return false;
  return std::nullopt;
}

std::string read_yaml_bytes(const fs::path& file) {
  return read_file(file, 0, (kMaxFileMebibytes << 20) + 1);
}

YamlDocument parse_yaml(std::string_view bytes, const std::string& file) {
  YamlDocument document;
  try {
    if (bytes.size() > kMaxFileMebibytes << 20)
      throw Error(std::format("it is larger than {} MiB", kMaxFileMebibytes));
    const std::string text = decode_text(bytes);
    const Strings rows = split(text, '\n');
    refuse_odd_indents(rows);
    refuse_second_document(rows);
    document.root = Converter(document).convert(YAML::Load(text), "", 0);
  } catch (const YAML::Exception& error) {
    // The parser's own limit on depth, which it words as "bad file".
    const bool is_deep = dynamic_cast<const YAML::DeepRecursion*>(&error) != nullptr;
    throw Error(Exit::Usage,
                std::format("{}:{}:{}: invalid YAML: {}", file, std::max(error.mark.line, 0) + 1,
                            std::max(error.mark.column, 0) + 1, is_deep ? too_deep() : error.msg),
                bytes.contains(":\u00A0")
                    ? "a colon is followed by a no-break space; type a plain one"
                    : "");
  } catch (const Error& error) {
    throw Error(Exit::Usage, std::format("{}: {}", file, error.what()), error.hint());
  }
  return document;
}

}  // namespace reble
