#pragma once

#include "branching/promote.h"

namespace reble {

inline Json to_json(const Promotion& promotion, Catalog& catalog) {
  Json results = Json::object();
  for (const auto& [table, status, snapshot_id, reason] : promotion.tables) {
    Json& result = results[table.text()] = {{"status", status}};
    if (snapshot_id) result["snapshot"] = *snapshot_id;
    if (!reason.empty()) result["reason"] = reason;
  }
  Json diffs = Json::object();
  for (const TableDiff& diff : promotion.diffs) diffs[diff.table.text()] = to_json(diff);
  for (const auto& [table, problem] : promotion.failed_diffs)
    diffs[table.text()] = {{"error", problem}};
  return {{"results", results},
          {"promote_diff", diffs},
          {"atomicity", atomicity_of(catalog)},
          {"left_stale", promotion.left_stale}};
}

}  // namespace reble
