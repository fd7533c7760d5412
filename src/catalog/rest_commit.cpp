#include <format>
#include <ranges>

#include "base/ids.h"
#include "catalog/rest_catalog.h"
#include "catalog/rest_tables.h"

namespace reble {
namespace {

using Outcome = CommitResult::Outcome;

bool is_unsupported(const HttpResponse& response) {
  return std::ranges::contains(std::array{400, 404, 405, 406, 501}, response.status);
}

// A creation, as a change to the placeholder. Its one schema shifts the ids of ours.
Change onto_placeholder(const Change& creation, const TableMetadata& placeholder) {
  Change change{{AssertUuid{placeholder.uuid}, AssertCurrentSchema{placeholder.current_schema_id},
                 AssertRef{kMain, std::nullopt}}};
  for (Update update : creation.updates) {
    if (auto* added = std::get_if<AddSnapshot>(&update))
      added->snapshot.schema_id =
          added->snapshot.schema_id.value_or(0) + placeholder.current_schema_id + 1;
    if (!std::holds_alternative<AssignUuid>(update) && !std::holds_alternative<SetLocation>(update))
      change.updates.push_back(std::move(update));
  }
  change.updates.emplace_back(RemoveProperties{{kPlaceholderKey}});
  return change;
}

}  // namespace

Properties vended_for(const std::string& location, const Json& answer, Properties before) {
  const Json* longest = nullptr;
  for (const Json& credential : member(answer, "storage-credentials")) {
    const auto& prefix = credential.at("prefix").get_ref<const std::string&>();
    if ((location + "/").starts_with(prefix) &&
        (longest == nullptr || prefix.size() > longest->at("prefix").get<std::string>().size()))
      longest = &credential;
  }
  Properties vended =
      longest == nullptr ? Properties() : string_members(member(*longest, "config"));
  vended.merge(string_members(member(answer, "config")));
  std::erase_if(before, [](const auto& entry) { return entry.first.contains("token"); });
  vended.merge(before);
  return storage_properties(vended);
}

HttpResponse RestCatalog::post_new_table(const TableName& name, bool staged) {
  const Schema schema{
      .fields = {{.id = 1, .name = "reble_placeholder", .type = {.kind = Kind::String}}}};
  return client_.send({"POST",
                       namespace_path(name.space) + "/tables",
                       {{"name", name.name},
                        {"schema", to_json(schema)},
                        {"stage-create", staged},
                        {"properties", {{kPlaceholderKey, "true"}}}},
                       staged});
}

TablePtr RestCatalog::stage(const TableName& name) {
  const Known now = known(name);
  if (now.staged || is_placeholder(now.table)) return now.staged ? now.staged : now.table;
  ensure_namespace(name.space);
  HttpResponse response = post_new_table(name, true);
  // The name is still another table's, which a revision is about to rename or drop.
  if (response.status == 409)
    response = post_new_table({name.space, name.name + "_" + random_hex(8)}, true);
  if (is_unsupported(response)) {
    response = post_new_table(name, false);
    if (TablePtr table = load(name)) return table;
  }
  if (!response.ok() || !response.json().is_object()) {
    const Error error = client_.explain("create table " + name.text(), response);
    throw Error(Exit::Usage, error.what(),
                error.hint().empty()
                    ? "check the catalog's warehouse, and the server's own access to storage"
                    : error.hint());
  }
  const TablePtr staged = adopt(name, response.json());
  const std::scoped_lock lock(mutex_);
  return known_[name].staged = staged;
}

Json RestCatalog::commit_body(const TableName& name, const Change& change) {
  TablePtr base = known(name).table;
  if (!base && !creates(change)) base = load(name);
  Json body;
  if (!creates(change)) {
    body = to_json(change, base ? &base->metadata : nullptr);
  } else if (is_placeholder(base)) {
    body = to_json(onto_placeholder(change, base->metadata), &base->metadata);
  } else {
    body = to_json(Change{{AssertCreate{}}, change.updates}, nullptr);
  }
  body["identifier"] = rest_identifier(name);
  return body;
}

CommitResult RestCatalog::refusal(const Changes& changes, const HttpResponse& response) {
  const auto names = changes | std::views::keys | std::ranges::to<std::vector>();
  const Error error = client_.explain(
      "commit to " + names.front().text() + (names.size() > 1 ? " and others" : ""), response);
  if (response.leaves_doubt()) return {Outcome::Unknown, error.what()};
  if (response.status == 409) return {Outcome::Conflict, error.what()};
  if (!is_unsupported(response)) throw Error(error);
  // Some servers call a stale sequence number a bad request, and a dropped table is "not found".
  for (const auto& [name, table] : std::views::zip(names, load_tables(names))) {
    if (const auto conflict = find_conflict(table ? &table->metadata : nullptr, changes.at(name)))
      return {Outcome::Conflict, std::format("{}: {}", name.text(), *conflict)};
  }
  if (names.size() == 1 && !changes.begin()->second.updates.empty())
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
  if (is_single && response.status != 204 && !member(response.json(), "metadata").is_object())
    return {Outcome::Unknown, client_.explain("commit to " + first.text(), response).what()};
  const std::scoped_lock lock(mutex_);
  known_[first].staged = nullptr;
  return {};
}

}  // namespace reble
