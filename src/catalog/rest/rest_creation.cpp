#include <format>

#include "base/ids.h"
#include "base/threads.h"
#include "catalog/rest/rest_catalog.h"
#include "catalog/rest/rest_tables.h"

// A REST server chooses a new table's location and credentials, so the table is started before its
// files are written. Some servers apply the commit on top of that start, whose schema, spec and
// sort order then have the ids that our files name. So it has to be the real definition.
namespace reble {
namespace {

std::string digest_of(const Json& definition) { return sha256_hex(dump_json(definition)); }

Schema unused_schema() {
  return {.fields = {Field{.id = 1, .name = "unused", .type = {.kind = Kind::String}}}};
}

// A creation, as a change to the placeholder that was made for it.
Change onto_placeholder(const Change& creation, const TableMetadata& placeholder) {
  Change change{{AssertUuid{placeholder.uuid}, AssertCurrentSchema{placeholder.current_schema_id},
                 AssertRef{kMain, std::nullopt}}};
  std::ranges::copy_if(creation.updates, std::back_inserter(change.updates),
                       [](const Update& update) {
                         return !std::holds_alternative<AssignUuid>(update) &&
                                !std::holds_alternative<SetLocation>(update);
                       });
  change.updates.emplace_back(RemoveProperties{{kPlaceholderKey}});
  return change;
}

}  // namespace

HttpResponse RestCatalog::post_new_table(const TableName& name, Json definition, bool staged) {
  if (!staged) definition["properties"][kPlaceholderKey] = digest_of(definition);
  definition.update({{"name", names_.theirs(name.name)}, {"stage-create", staged}});
  return client_.send({"POST", namespace_path(name.space) + "/tables", definition, staged});
}

HttpResponse RestCatalog::post_staged(const TableName& name, const Json& definition) {
  HttpResponse response = post_new_table(name, definition, true);
  if (response.status != 409) return response;
  refuse_name_of_view(name);
  // The name is still another table's, which a revision is about to rename or drop.
  return post_new_table({name.space, name.name + "_" + random_hex(8)}, definition, true);
}

Error RestCatalog::creation_failure(const TableName& name, const HttpResponse& response) {
  const Error error = client_.explain("create table " + name.text(), response);
  return {Exit::Usage, error.what(),
          error.hint().empty()
              ? "check the catalog's warehouse, and the server's own access to storage"
              : error.hint()};
}

TablePtr RestCatalog::make_placeholder(const TableName& name, const Json& definition) {
  // One that an earlier command left behind serves only the same definition.
  if (const TablePtr left = known(name).table; is_placeholder(left)) {
    if (left->metadata.properties.at(kPlaceholderKey) == digest_of(definition)) return left;
    drop_table(*left);
  }
  const HttpResponse response = post_new_table(name, definition, false);
  if (TablePtr table = load(name)) return table;
  throw creation_failure(name, response);
}

TablePtr RestCatalog::stage(const TableName& name, const Json& definition) {
  if (is_placeholder(known(name).table)) return make_placeholder(name, definition);
  ensure_namespace(name.space);
  const HttpResponse response = post_staged(name, definition);
  if (is_unsupported(response)) return make_placeholder(name, definition);
  if (!response.ok() || !response.json().is_object()) throw creation_failure(name, response);
  return adopt(name, response.json());
}

TablePtr RestCatalog::staged_as(const TableName& name, const TableDefinition& definition) {
  SortOrder order = definition.order;
  order.id = order.fields.empty() ? 0 : 1;
  Json wanted = {{"schema", to_json(definition.schema)},
                 {"partition-spec", to_json(definition.spec)},
                 {"write-order", to_json(order)},
                 {"properties", definition.properties}};
  wanted["properties"]["format-version"] = std::to_string(definition.format_version);
  if (!definition.location.empty()) wanted["location"] = definition.location;
  Known now = known(name);
  if (!now.staged || now.definition != wanted) {
    now.staged = stage(name, wanted);
    const std::scoped_lock lock(mutex_);
    known_[name].staged = now.staged;
    known_[name].definition = wanted;
  }
  return now.staged;
}

// What an empty table gets that is made with these properties, and not staged.
Properties RestCatalog::properties_of_trial(const TableName& name, const Properties& wanted) {
  const std::scoped_lock lock(trial_mutex_);
  if (trials_.contains(wanted)) return trials_.at(wanted);
  const Uninterruptible cleaning_up;
  // A server checks some properties against the columns.
  Json definition = known(name).definition;
  definition.erase("location");
  const TableName trial{name.space, "reble_trial_" + random_hex(12)};
  const HttpResponse response = post_new_table(trial, definition, false);
  const auto drop = [&](bool purges) {
    const int status =
        client_.send({"DELETE", std::format("{}?purgeRequested={}", table_path(trial), purges)})
            .status;
    return status == 204 || status == 404;
  };
  if (!drop(true) && !drop(false) && response.ok())
    report().warn(std::format(
        "the empty table {}, made to learn the server's table defaults, could not be dropped; set "
        "them in reble.yml as table-default.*, and rest.learn-table-defaults to false",
        trial.text()));
  const Json answer = response.json();
  if (!response.ok() || !member(answer, "metadata").is_object())
    throw creation_failure(name, response);
  Properties given = string_members(member(answer.at("metadata"), "properties"));
  std::erase_if(given, [&](const auto& entry) { return entry.second.contains(trial.name); });
  return trials_[wanted] = given;
}

TablePlace RestCatalog::place_table(const TableName& name, const TableDefinition& definition) {
  const TablePtr staged = staged_as(name, definition);
  Properties given = staged->metadata.properties;
  // Apache's handlers, which this property gives away, apply the defaults and overrides in the
  // server's own settings to no staged table.
  if (given.erase("created-at") != 0 && !is_placeholder(staged) &&
      !same_name(property(properties(), "rest.learn-table-defaults"), "false")) {
    for (const auto& [key, value] : properties_of_trial(name, definition.properties))
      given[key] = value;
  }
  given.insert(definition.properties.begin(), definition.properties.end());
  given.erase(kPlaceholderKey);
  given.erase("format-version");
  return {staged->metadata.uuid, staged->metadata.location, given};
}

void RestCatalog::forget_place(const TableName& name) {
  const std::scoped_lock lock(mutex_);
  known_[name].staged = nullptr;
}

std::string RestCatalog::location_for(const TableName& name) {
  return staged_as(name, {.schema = unused_schema()})->metadata.location;
}

// Credentials come only with a table, so one is staged in that folder and never committed.
bool RestCatalog::vend_for_dropped(const TableName& name, const std::string& metadata_location) {
  constexpr std::string_view usual = "/metadata";
  std::string folder = metadata_location.substr(0, metadata_location.rfind('/'));
  if (folder.ends_with(usual)) folder.resize(folder.size() - usual.size());
  const HttpResponse response =
      post_staged(name, {{"schema", to_json(unused_schema())}, {"location", folder}});
  return response.ok() && adopt(name, response.json()) != nullptr;
}

Json RestCatalog::creation_body(const TableName& name, const Change& creation) {
  const Known now = known(name);
  if (!is_placeholder(now.staged))
    return to_json(Change{{AssertCreate{}}, creation.updates}, nullptr);
  const TableMetadata& placeholder = now.staged->metadata;
  // Our files lie in its folder, and may have gone with it.
  if (!now.table || now.table->metadata.uuid != placeholder.uuid ||
      placeholder.properties.at(kPlaceholderKey) != digest_of(now.definition))
    throw Error(std::format("another writer is creating table {}", name.text()),
                "run the command again")
        .as(kConcurrentError);
  return to_json(onto_placeholder(creation, placeholder), &placeholder);
}

}  // namespace reble
