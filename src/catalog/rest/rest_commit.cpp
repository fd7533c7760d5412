#include <format>
#include <ranges>

#include "catalog/encryption.h"
#include "catalog/rest/rest_catalog.h"
#include "catalog/rest/rest_tables.h"

namespace reble {
namespace {

using Outcome = CommitResult::Outcome;

// A server does not always say which of a transaction's tables it refuses.
std::string tables_written(const Changes& changes) {
  Strings names;
  for (const auto& [name, change] : changes) {
    if (!change.updates.empty()) names.push_back(name.text());
  }
  return names.empty() ? changes.begin()->first.text() : join(names);
}

}  // namespace

Json RestCatalog::commit_body(const TableName& name, const Change& change) {
  Json body;
  if (creates(change)) {
    check_keeps_encryption(name, nullptr, change.updates);
    body = creation_body(name, change);
  } else {
    TablePtr base = known(name).table;
    if (!base) base = load(name);
    check_keeps_encryption(name, base, change.updates);
    body = to_json(change, base ? &base->metadata : nullptr);
  }
  body["identifier"] = names_.identifier(name);
  return body;
}

// Asks with a transaction that nothing can be wrong with, so that a refusal is about the route.
bool RestCatalog::lacks_transactions(const Table& table) {
  const Json harmless = commit_body(table.name, {{AssertUuid{table.metadata.uuid}}});
  return is_unsupported(client_.send(
      {"POST", "transactions/commit", {{"table-changes", Json::array({harmless})}}, true}));
}

CommitResult RestCatalog::refusal(const Changes& changes, const HttpResponse& response) {
  const auto names = changes | std::views::keys | std::ranges::to<std::vector>();
  const Error error = client_.explain("commit to " + tables_written(changes), response);
  if (response.leaves_doubt()) return {Outcome::Unknown, error.what()};
  // Lakekeeper gives a conflict's status to a property that it never takes.
  if (member(member(response.json(), "error"), "type") == "FailedToSetProperties")
    throw Error(error).as(kUnsupportedChange);
  if (response.status == 409 && names.size() == 1 && !known(names[0]).table)
    refuse_name_of_view(names[0]);
  if (response.status == 409) return {Outcome::Conflict, error.what()};
  if (!is_unsupported(response)) throw Error(error);
  // Some servers call a stale sequence number a bad request, and a dropped table is "not found".
  const std::vector<TablePtr> tables = load_tables(names);
  for (const auto& [name, table] : std::views::zip(names, tables)) {
    const Change& change = changes.at(name);
    const TableMetadata* metadata = table ? &table->metadata : nullptr;
    if (const auto conflict = find_conflict(metadata, change))
      return {Outcome::Conflict, std::format("{}: {}", name.text(), *conflict)};
  }
  const bool is_single = names.size() == 1 && !changes.begin()->second.updates.empty();
  if (is_single || !tables.front() || !lacks_transactions(*tables.front()))
    throw Error(error).as(kUnsupportedChange);
  has_transactions_ = false;
  return {Outcome::Conflict, "the catalog has no transactions after all"};
}

CommitResult RestCatalog::commit(const Changes& changes) {
  std::multimap<size_t, Json> bodies;
  for (const auto& [name, change] : changes)
    bodies.emplace(change.position, commit_body(name, change));
  const TableName& first = changes.begin()->first;
  const bool is_single = changes.size() == 1 && !changes.begin()->second.updates.empty();
  const HttpResponse response =
      is_single ? client_.send({.method = "POST",
                                .path = table_path(first),
                                .body = bodies.begin()->second,
                                .token = known(first).token})
                : client_.send({"POST",
                                "transactions/commit",
                                {{"table-changes",
                                  bodies | std::views::values | std::ranges::to<std::vector>()}}});
  if (!response.ok()) return refusal(changes, response);
  // Something between us and the catalog may answer 200 for reasons of its own.
  const bool is_confirmed =
      response.status == 204 ||
      (is_single ? member(response.json(), "metadata").is_object() : response.body.empty());
  if (!is_confirmed)
    return {Outcome::Unknown,
            client_.explain("commit to " + tables_written(changes), response).what()};
  forget_place(first);
  return {};
}

}  // namespace reble
