#include "diff/schema_diff.h"

namespace reble {
namespace {

// Marks a longest run of positions that still ascend; all others have moved.
std::vector<bool> longest_ascending(const std::vector<size_t>& positions) {
  std::vector<size_t> length(positions.size(), 1);
  for (size_t i = positions.size(); i-- > 0;) {
    for (size_t later = i + 1; later < positions.size(); ++later) {
      if (positions[later] > positions[i]) length[i] = std::max(length[i], length[later] + 1);
    }
  }
  std::vector<bool> kept(positions.size());
  size_t wanted = length.empty() ? 0 : std::ranges::max(length);
  for (size_t i = 0, floor = 0; i < positions.size(); ++i) {
    if (length[i] != wanted || positions[i] < floor) continue;
    kept[i] = true;
    floor = positions[i];
    --wanted;
  }
  return kept;
}

}  // namespace

Strings SchemaDiff::columns() const {
  Strings names = added;
  names.append_range(removed);
  names.append_range(retyped | std::views::transform(&Retyped::column));
  names.append_range(recased | std::views::values);
  names.append_range(moved);
  return names;
}

SchemaDiff diff_schemas(const Fields& before, const Fields& after) {
  SchemaDiff diff;
  Strings shared;
  std::vector<size_t> old_positions;
  for (const Field& column : after) {
    const Field* old = find_named(before, column.name);
    if (old == nullptr) {
      diff.added.push_back(column.name);
      continue;
    }
    shared.push_back(column.name);
    old_positions.push_back(old - before.data());
    if (old->name != column.name) diff.recased.emplace_back(old->name, column.name);
    if (old->type.text() != column.type.text())
      diff.retyped.push_back({column.name, old->type.text(), column.type.text()});
  }
  for (const Field& column : before) {
    if (find_named(after, column.name) == nullptr) diff.removed.push_back(column.name);
  }
  const auto kept = longest_ascending(old_positions);
  for (size_t i = 0; i < shared.size(); ++i) {
    if (!kept[i]) diff.moved.push_back(shared[i]);
  }
  return diff;
}

Json to_json(const SchemaDiff& diff) {
  Strings changed;
  Json types = Json::object();
  for (const auto& [column, before, after] : diff.retyped) {
    changed.push_back(column);
    types[column] = {{"before", before}, {"after", after}};
  }
  Json renamed = Json::object();
  for (const auto& [before, after] : diff.recased) renamed[before] = after;
  return {{"added", diff.added}, {"removed", diff.removed}, {"changed", changed},
          {"moved", diff.moved}, {"renamed", renamed},      {"types", types}};
}

}  // namespace reble
