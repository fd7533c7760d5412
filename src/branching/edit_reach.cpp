#include "branching/edit_reach.h"

#include "branching/drift.h"

namespace reble {

TableName table_of_input(const std::string& text) {
  const size_t dot = text.rfind('.');
  return {text.substr(0, dot), text.substr(dot + 1)};
}

ChangeReach EditReach::own(const TableName& table) const {
  if (!view_.has_built(table)) return ChangeReach::None;
  const auto built = provenance_of(view_.stored(table));
  const auto published = last_build(view_.anchored(table), view_.record().base_ref);
  if (!built || !published || !built->version.same_as(published->version)) return ChangeReach::Edit;
  for (const std::string& file : changed_files(built->files, *published)) {
    if (site_.git().is_in_checkout(file)) return ChangeReach::Edit;
  }
  if (const Model* model = site_.project().find(table);
      model != nullptr && reads_migrated_column(*model, view_))
    return ChangeReach::Edit;
  return built->order.empty() ? ChangeReach::None : ChangeReach::Order;
}

ChangeReach EditReach::of(const TableName& table) {
  const auto [entry, is_new] = known_.try_emplace(table, ChangeReach::None);
  ChangeReach& reach = entry->second;
  if (!is_new || !view_.has_built(table)) return reach;
  reach = own(table);
  if (const auto built = provenance_of(view_.stored(table))) {
    for (const std::string& input : built->inputs | std::views::keys) {
      if (reach != ChangeReach::Edit) reach = std::max(reach, of(table_of_input(input)));
    }
  }
  return reach;
}

}  // namespace reble
