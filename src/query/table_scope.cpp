#include "query/table_scope.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "query/expressions.h"

namespace reble::syntax {
namespace {

constexpr auto kFileEndings = std::to_array<std::string_view>(
    {".csv", ".tsv", ".parquet", ".json", ".jsonl", ".ndjson", ".gz", ".zst"});

bool is_file_name(const std::string& name) {
  return name.contains('/') ||
         std::ranges::any_of(kFileEndings, [&](auto ending) { return name.ends_with(ending); });
}

void find_strings(const Expr& node, Strings& strings) {
  if (const std::string* text = text_of(node)) strings.push_back(*text);
  const auto* call = as<Call>(node);
  const auto* operation = as<Operation>(node);
  if (!call && !operation) return;
  for (const Ref<Expr>& part : call ? call->arguments : operation->operands)
    find_strings(*part, strings);
}

}  // namespace

void TableScope::resolve(NamedSource named, Source& into) {
  const std::string name = lower(named.name.name);
  const bool is_recurring = same_name(named.name.schema, "recurring");
  if (named.name.catalog.empty() && (named.name.schema.empty() || is_recurring)) {
    for (const auto& [visible, cte] : visible_ | std::views::reverse) {
      if (visible != name) continue;
      into.node = CteRef{std::move(named), cte, is_recurring};
      return;
    }
  }
  if (is_file_name(name)) {
    into.node = FileScan{std::move(named)};
  } else {
    into.node = Scan{std::move(named), ScanId{scans_++}};
  }
}

std::vector<Ref<Source>> TableScope::resolve_quoted(const Expr& call) {
  std::vector<Ref<Source>> tables;
  if (!calls(call, {"query_table"}) || as<Call>(call)->arguments.empty()) return tables;
  Strings names;
  find_strings(*as<Call>(call)->arguments.front(), names);
  for (const std::string& name : names) {
    Strings parts = split_list(replace_all(name, "\"", ""), ".");
    if (parts.empty() || parts.size() > 3) continue;
    parts.insert(parts.begin(), 3 - parts.size(), "");
    Source table;
    resolve({.name = {parts[0], parts[1], parts[2]}}, table);
    tables.emplace_back(std::move(table));
  }
  return tables;
}

}  // namespace reble::syntax
