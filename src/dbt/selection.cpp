#include "dbt/selection.h"

#include <fnmatch.h>

#include <format>

#include "base/error.h"
#include "base/files.h"

namespace reble {
namespace {

constexpr std::string_view kDigitsOfDepth = "0123456789";
constexpr std::array kMethods{"fqn",     "tag",      "path",          "file",     "source",
                              "package", "exposure", "resource_type", "unit_test"};

bool is_like(const std::string& pattern, const std::string& text) {
  return fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
}

// By its name, or by the start of its path of package, folders and name; the package may be left
// out.
bool has_name(const Json& node, const std::string& value) {
  const Strings path = node.at("fqn");
  const std::string name = node.at("name");
  if (is_like(value, name)) return true;
  // A versioned model's path ends in its name and "v2".
  if (path.size() > 2 && path[path.size() - 2] == name &&
      (value == name + "." + path.back() || value == name + "_" + path.back()))
    return true;
  return std::ranges::any_of(std::array{0, 1}, [&](int skipped) {
    const std::string whole = join(path | std::views::drop(skipped), ".");
    return is_like(value, whole) || is_like(value + ".*", whole);
  });
}

bool lies_at(const std::string& file, const std::string& folder, const std::string& value) {
  std::string path = (fs::path(folder) / replace_all(value, "\\", "/")).lexically_normal();
  while (path.ends_with('/')) path.pop_back();
  return path == "." || is_like(path, file) || is_like(path + "/*", file);
}

// "raw", "raw.orders" or "package.raw.orders".
bool is_source_like(const std::string& id, const std::string& value) {
  const size_t parts = split(value, '.').size();
  return is_like(std::format("source.{}{}{}", parts < 3 ? "*." : "", value, parts == 1 ? ".*" : ""),
                 id);
}

std::string method_implied_by(const std::string& value) {
  if (value.find_first_of("/\\") != std::string::npos) return "path";
  return value.ends_with(".sql") || value.ends_with(".py") || value.ends_with(".csv") ? "file"
                                                                                      : "fqn";
}

}  // namespace

std::string_view type_of_node(std::string_view id) { return id.substr(0, id.find('.')); }

DbtGraph::DbtGraph(const Json& nodes, Properties tables, std::string folder)
    : tables_(std::move(tables)), folder_(std::move(folder)) {
  for (const Json& node : nodes) nodes_[node.at("id")] = &node;
  for (const auto& [id, node] : nodes_) {
    for (const std::string parent : node->at("parents")) {
      if (!nodes_.contains(parent)) continue;
      parents_[id].push_back(parent);
      children_[parent].push_back(id);
    }
  }
}

DbtGraph::Ids DbtGraph::walk(const Edges& edges, Ids ids, size_t depth, const Ids& barriers) {
  for (Ids edge = ids; depth > 0 && !edge.empty(); --depth) {
    Ids next;
    for (const std::string& id : edge) {
      if (!edges.contains(id)) continue;
      for (const std::string& other : edges.at(id)) {
        if (!barriers.contains(other) && ids.insert(other).second) next.insert(other);
      }
    }
    edge = std::move(next);
  }
  return ids;
}

DbtGraph::Ids DbtGraph::descendants(Ids ids, size_t depth, const Ids& barriers) const {
  return walk(children_, std::move(ids), depth, barriers);
}

bool DbtGraph::matches(const Json& node, const std::string& method,
                       const std::string& value) const {
  const std::string id = node.at("id");
  const std::string type(type_of_node(id));
  if (method == "fqn")
    return type != "source" && type != "exposure" &&
           (has_name(node, value) || same_name(property(tables_, id), value));
  if (method == "tag")
    return std::ranges::any_of(node.at("tags"),
                               [&](const Json& tag) { return is_like(value, tag); });
  if (method == "path") return lies_at(node.at("file"), folder_, value);
  if (method == "file") {
    const fs::path file = node.at("file").get<std::string>();
    return is_like(value, file.filename()) || is_like(value, file.stem());
  }
  if (method == "source") return is_source_like(id, value);
  if (method == "package") return is_like(value, split(id, '.').at(1));
  if (method == "resource_type") return type == value;
  if (method == "exposure" || method == "unit_test")
    return type == method && is_like(value, node.at("name"));
  return same_name(node.at("config").value(method.substr(method.find('.') + 1), ""), value);
}

DbtGraph::Ids DbtGraph::select_one(std::string_view selector) const {
  std::string_view text = selector;
  const bool wants_all_inputs = text.starts_with('@');
  if (wants_all_inputs) text.remove_prefix(1);
  size_t up = 0;
  size_t down = 0;
  if (const size_t plus = text.find_first_not_of(kDigitsOfDepth);
      plus != std::string_view::npos && text[plus] == '+' && plus + 1 < text.size()) {
    up = parse_number<size_t>(text.substr(0, plus)).value_or(SIZE_MAX);
    text.remove_prefix(plus + 1);
  }
  if (const size_t plus = text.find_last_not_of(kDigitsOfDepth);
      plus != std::string_view::npos && text[plus] == '+') {
    down = parse_number<size_t>(text.substr(plus + 1)).value_or(SIZE_MAX);
    text = text.substr(0, plus);
  }
  const size_t colon = text.find(':');
  const std::string value(text.substr(colon + 1));
  const std::string method = colon == std::string_view::npos ? method_implied_by(value)
                                                             : std::string(text.substr(0, colon));
  if (!std::ranges::contains(kMethods, method) && !method.starts_with("config."))
    throw Error(Exit::Usage, std::format("the selector {} is not supported", selector),
                method == "state"
                    ? "a plain reble run builds what is edited, and its descendants"
                    : std::format("use a name, config.KEY, or one of: {}", join(kMethods)));
  Ids matched;
  for (const auto& [id, node] : nodes_) {
    if (matches(*node, method, value)) matched.insert(id);
  }
  if (wants_all_inputs) return walk(parents_, descendants(matched), SIZE_MAX, {});
  Ids ids = walk(parents_, matched, up, {});
  ids.merge(descendants(matched, down));
  return ids;
}

DbtGraph::Ids DbtGraph::select(const Strings& selectors, Strings& idle) const {
  Ids selected;
  for (const std::string& alternative : split_list(join(selectors, " "), " \t\n")) {
    std::optional<Ids> common;
    for (const std::string& selector : split_list(alternative)) {
      Ids ids = select_one(selector);
      if (common) std::erase_if(ids, [&](const std::string& id) { return !common->contains(id); });
      common = std::move(ids);
    }
    if (!common || common->empty()) {
      idle.push_back(alternative);
    } else {
      selected.merge(*common);
    }
  }
  return selected;
}

}  // namespace reble
