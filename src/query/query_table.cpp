#include "query/query_table.h"

#include "query/expressions.h"
#include "query/trees.h"

namespace reble::syntax {
namespace {

// What query_table takes for a table's name: a string, strings joined by ||, or a bare name.
std::optional<std::string> table_name_in(const Expr& node) {
  if (const std::string* text = text_of(node)) return *text;
  if (const auto* column = as<ColumnRef>(node)) return join(column->parts, ".");
  if (!calls(node, {"||", "concat"})) return std::nullopt;
  std::string whole;
  for (const Ref<Expr>& argument : as<Call>(node)->arguments) {
    const auto part = table_name_in(*argument);
    if (!part) return std::nullopt;
    whole += *part;
  }
  return whole;
}

std::optional<Source> table_named_by(const Expr& node, const CtesAt& ctes_at) {
  const auto name = table_name_in(node);
  if (!name) return std::nullopt;
  TableScope names = ctes_at(node.place);
  Source table{.place = node.place};
  names.resolve({.name = {.name = *name}}, table);
  Strings parts = split_list(replace_all(*name, "\"", ""), ".");
  if (is<FileScan>(table)) return table;
  if (parts.empty() || parts.size() > 3) return std::nullopt;
  parts.insert(parts.begin(), 3 - parts.size(), "");
  names.resolve({.name = {parts[0], parts[1], parts[2]}}, table);
  return table;
}

}  // namespace

std::optional<Source> tables_named_by(const Call& call, const CtesAt& ctes_at) {
  const Expr& first = *call.arguments[0];
  if (!calls(first, {"list_value"})) return table_named_by(first, ctes_at);
  SetOperation all{.keeps_duplicates = true};
  if (call.arguments.size() > 1) {
    const auto* cast = as<Cast>(*call.arguments[1]);
    const std::string* by_name = cast ? text_of(*cast->value) : nullptr;
    if (!by_name || (*by_name != "t" && *by_name != "f")) return std::nullopt;
    if (*by_name == "t") all.kind = SetOperation::Kind::UnionByName;
  }
  for (const Ref<Expr>& item : as<Call>(first)->arguments) {
    auto table = table_named_by(*item, ctes_at);
    if (!table) return std::nullopt;
    all.inputs.emplace_back(as_query(all_from(std::move(*table))));
  }
  if (all.inputs.empty()) return std::nullopt;
  return Source{DerivedTable{all.inputs.size() == 1 ? all.inputs[0] : Query{.node = all}}};
}

}  // namespace reble::syntax
