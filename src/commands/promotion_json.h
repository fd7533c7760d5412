#pragma once

#include "branching/promote.h"
#include "commands/command.h"

namespace reble {

// Adds nothing for a branch without revisions.
inline void add_migrations(const Rehearsal& rehearsal, Json& data) {
  if (rehearsal.revisions.empty()) return;
  Json& migrations = data["migrations"] = {{"revisions", Json::array()}, {"tables", Json::array()}};
  for (const auto& [version, description, checksum] : rehearsal.revisions)
    migrations["revisions"].push_back({{"version", version}, {"description", description}});
  for (const auto& [name, table] : rehearsal.tables)
    migrations["tables"].push_back({{"table", name.text()}, {"changes", table.changes}});
}

// Adds nothing for a branch that retires and renames no table.
inline void add_departures(const Departures& departures, Json& data) {
  for (const TableName& table : departures.retired | std::views::keys)
    data["retired"].push_back(table.text());
  for (const auto& [from, to] : departures.renamed)
    data["renamed"].push_back({{"from", from.text()}, {"to", to.text()}});
}

inline Leniency leniency_from(const Arguments& arguments) {
  return {arguments.given_number("tolerance"), arguments.list("ignore_columns")};
}

inline Json to_json(const Promotion& promotion, Catalog& catalog) {
  static constexpr std::array kStatuses{"promoted", "promoted (resumed)", "up-to-date",
                                        "skipped",  "restored",           "kept"};
  Json results = Json::object();
  for (const auto& [table, status, snapshot_id, reason] : promotion.tables) {
    const auto& [retired, renamed] = promotion.departures;
    Json& result = results[(renamed.contains(table) ? renamed.at(table) : table).text()] = {
        {"status",
         retired.contains(table) ? "retired" : kStatuses.at(static_cast<size_t>(status))}};
    if (snapshot_id) result["snapshot"] = *snapshot_id;
    if (!reason.empty()) result["reason"] = reason;
  }
  Json diffs = Json::object();
  for (const TableDiff& diff : promotion.diffs) diffs[diff.table.text()] = to_json(diff);
  for (const auto& [table, problem] : promotion.failed_diffs)
    diffs[table.text()] = {{"error", problem}};
  Json data = {{"results", results},
               {"promote_diff", diffs},
               {"atomicity", atomicity_of(catalog, promotion.creates_tables,
                                          !promotion.departures.renamed.empty())},
               {"left_stale", promotion.left_stale},
               {"checks", to_json(promotion.checks)},
               {"expectations_met", promotion.expectations_met},
               {"promote", promotion.id.empty() ? Json() : Json(promotion.id)}};
  for (const auto& [table, rows] : promotion.discarded)
    data["discarded"].push_back({{"table", table.text()}, {"rows", rows}});
  add_migrations(promotion.migrations, data);
  add_departures(promotion.departures, data);
  return data;
}

}  // namespace reble
