#include "catalog/pyiceberg_catalog.h"

#include <format>

#include "catalog/encryption.h"

namespace reble {
namespace {

Json identifier(const TableName& name) { return Json::array({name.space, name.name}); }

Properties vended_in(const Json& answer) {
  return storage_properties(string_members(member(answer, "vended")));
}

// A namespace that may not be listed is given in place of its tables.
TableName listed_table(const Json& entry) {
  if (entry.size() > 1) return {entry.at(0), entry.at(1)};
  throw Error(
      Exit::Usage,
      std::format("namespace {}: the catalog refuses to list it", entry.at(0).get<std::string>()),
      "check the rights of its credentials")
      .as(kForbidden);
}

}  // namespace

PyIcebergCatalog::PyIcebergCatalog(std::shared_ptr<PythonHost> host, Json address,
                                   ObjectStore& store)
    : host_(std::move(host)), address_(std::move(address)), store_(store) {
  const Properties properties = ask("storage_properties");
  set_table_rules(properties);
  store_.configure(properties);
}

void PyIcebergCatalog::grant(const TableName& name, const std::string& folder, const Json& answer) {
  store_.grant(folder, vended_in(answer), [this, name, first = vended_in(answer)] {
    const Json loaded = ask("load_table", {{"table", identifier(name)}});
    return loaded.is_null() ? first : vended_in(loaded);
  });
}

Json PyIcebergCatalog::ask(const char* op, Json fields) {
  fields.update({{"op", op}, {"catalog", address_}});
  return host_->ask(fields);
}

std::vector<TableName> PyIcebergCatalog::list_tables() {
  std::vector<TableName> names;
  for (const Json& entry : ask("list_tables"))
    list_if_allowed([&] { names.push_back(listed_table(entry)); });
  return names;
}

Listing PyIcebergCatalog::list_around(const std::string& space) {
  Listing listing;
  const Json entries = ask("list_tables");
  for (const Json& entry : entries) {
    if (entry.size() > 1 || same_name(entry.at(0).get<std::string>(), space))
      listing.tables.push_back(listed_table(entry));
  }
  listing.is_whole_catalog = listing.tables.size() == entries.size();
  return listing;
}

std::vector<TablePtr> PyIcebergCatalog::load_tables(std::span<const TableName> names) {
  std::vector<TablePtr> tables;
  for (const TableName& name : names) {
    try {
      const Json loaded = ask("load_table", {{"table", identifier(name)}});
      tables.push_back(
          loaded.is_null()
              ? nullptr
              : std::make_shared<Table>(name, loaded.at("metadata-location").get<std::string>(),
                                        parse_metadata(loaded.at("metadata").get<std::string>())));
      if (tables.back()) grant(name, tables.back()->metadata.location, loaded);
    } catch (const Error& error) {
      throw error.at("table " + name.text());
    }
  }
  return tables;
}

CommitResult PyIcebergCatalog::commit(const Changes& changes) {
  using enum CommitResult::Outcome;
  const auto& [name, change] = *changes.begin();
  const TablePtr base = load_table(name);
  const TableMetadata* metadata = base ? &base->metadata : nullptr;
  if (const auto conflict = find_conflict(metadata, change))
    return {Conflict, std::format("{}: {}", name.text(), *conflict)};
  check_keeps_encryption(name, base, change.updates);
  Json request = to_json(change, metadata);
  request.update(
      {{"table", identifier(name)}, {"base", base ? Json(base->metadata_location) : Json()}});
  try {
    const Json reply = ask("commit", request);
    if (reply.at("outcome") == "committed") return {};
    return {reply.at("outcome") == "conflict" ? Conflict : Unknown,
            std::format("{}: {}", name.text(),
                        optional_member<std::string>(reply, "reason").value_or(""))};
  } catch (const PythonError& error) {
    if (error.code() != Exit::Interrupted) throw error.at("table " + name.text());
    return {Unknown, "it was interrupted"};
  } catch (const Error& error) {
    return {Unknown, error.what()};
  }
}

bool PyIcebergCatalog::drop_table(const Table& table) {
  const TablePtr now = load_table(table.name);
  if (!now || now->metadata_location != table.metadata_location) return false;
  return ask("drop_table",
             {{"table", identifier(table.name)}, {"location", table.metadata_location}});
}

void PyIcebergCatalog::rename_table(const TableName& from, const TableName& to) {
  ask("rename_table", {{"table", identifier(from)}, {"to", identifier(to)}});
}

void PyIcebergCatalog::register_table(const TableName& name, const std::string& metadata_location) {
  ask("register_table", {{"table", identifier(name)}, {"location", metadata_location}});
}

void PyIcebergCatalog::ensure_namespace(const std::string& space) {
  ask("ensure_namespace", {{"namespace", space}});
}

std::string PyIcebergCatalog::location_for(const TableName& name) {
  const Json place = ask("place_table", {{"table", identifier(name)}});
  grant(name, place.at("location"), place);
  return place.at("location");
}

}  // namespace reble
