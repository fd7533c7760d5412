#include <algorithm>
#include <array>

#include "base/ids.h"
#include "query/query_facts.h"

// Folding too little only costs a rebuild; folding too much would hide an edit.
namespace reble {
namespace {

constexpr auto kNameKeys = std::to_array<std::string_view>(
    {"table_name", "schema_name", "catalog_name", "function_name", "schema", "catalog", "cte_name",
     "relation_name", "using_columns", "exclude_list", "collation"});

class ShapeWriter {
 public:
  explicit ShapeWriter(const std::set<std::string>& qualifiers) : qualifiers_(qualifiers) {}

  void write(const Json& node, bool fold) {
    if (!node.is_structured()) {
      text_ += dump_json(node) + ",";
      return;
    }
    text_ += '(';
    for (const auto& [key, child] : node.items()) {
      if (key == "query_location") continue;
      if (node.is_object()) text_ += key + ":";
      if (fold && key == "column_names") {
        write_column(child);
      } else if (fold && is_cosmetic_name(node, key)) {
        text_ += lower(dump_json(child));
      } else {
        write(child, fold && !names_become_values(node, key));
      }
    }
    text_ += ')';
  }

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  static bool is_cosmetic_name(const Json& node, const std::string& key) {
    if (key == "alias") return !node.contains("class");  // A table's alias, not an output's.
    if (key == "key") return member(node, "value").contains("query");  // A CTE's name.
    if (key == "name") return member(node, "type") == "UNBOUND_TYPE_INFO";
    return std::ranges::contains(kNameKeys, key) && !is_file(node, key);
  }

  static bool is_file(const Json& node, const std::string& key) {
    return key == "table_name" && node.value(key, "").find_first_of("./") != std::string::npos;
  }

  // There a column's spelling can end up in the rows.
  static bool names_become_values(const Json& node, const std::string& key) {
    const Json& function = member(node, "function_name");
    if (key == "children" && (function == "struct_pack" || function == "struct_insert")) {
      return !std::ranges::all_of(node.at(key),
                                  [](const Json& child) { return child.contains("alias"); });
    }
    return key == "pivots" || (key == "children" && function == "alias");
  }

  // Whatever follows the column may be a JSON key, whose case matters.
  void write_column(const Json& parts) {
    bool fold = true;
    size_t position = 0;
    for (const Json& part : parts) {
      const std::string name = part;
      text_ += dump_json(fold ? lower(name) : name);
      // "t.t.Key" may be a key of t's column t, so only the first part is trusted as a table.
      fold = position++ == 0 && qualifiers_.contains(lower(name));
    }
  }

  const std::set<std::string>& qualifiers_;
  std::string text_;
};

}  // namespace

std::string shape_hash(const SyntaxTree& tree, const std::set<std::string>& qualifiers) {
  ShapeWriter writer(qualifiers);
  // In the stand-in for a PIVOT, listed values look like columns.
  writer.write(tree.root, !tree.columns_vary);
  return sha256_hex(writer.text());
}

}  // namespace reble
