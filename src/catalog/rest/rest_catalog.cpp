#include "catalog/rest/rest_catalog.h"

#include <format>

#include "base/threads.h"
#include "catalog/rest/remote_signing.h"
#include "catalog/rest/rest_tables.h"
#include "net/url.h"

namespace reble {
namespace {

constexpr size_t kMaxNamespaceDepth = 8;

}  // namespace

RestCatalog::RestCatalog(const Properties& properties, const Environment& environment,
                         ObjectStore& store)
    : client_(properties, environment),
      store_(store),
      names_(client_.properties()),
      has_transactions_(client_.offers("POST /v1/{prefix}/transactions/commit")) {
  store_.configure(client_.properties());
  // Keys of one's own are a choice, which a server's offer to sign does not undo.
  const bool has_keys =
      !first_property(properties, {"s3.access-key-id", "client.access-key-id"}).empty();
  if (properties.contains("s3.remote-signing-enabled")
          ? flag_property(properties, "s3.remote-signing-enabled")
          : !has_keys || properties.contains("s3.signer"))
    store_.sign_through(std::bind_front(sign_remotely, std::ref(client_)));
  set_table_rules(client_.properties());
}

std::string RestCatalog::namespace_path(const std::string& space) const {
  Strings levels = names_.levels(space);
  for (std::string& level : levels) level = url_encode(level);
  return "namespaces/" + join(levels, property(client_.properties(), "namespace-separator", "%1F"));
}

std::string RestCatalog::table_path(const TableName& name) const {
  return namespace_path(name.space) + "/tables/" + url_encode(names_.theirs(name.name));
}

RestCatalog::Known RestCatalog::known(const TableName& name) {
  const std::scoped_lock lock(mutex_);
  return known_[name];
}

Strings RestCatalog::namespaces_under(const std::string& parent) {
  Properties query;
  if (!parent.empty())
    query["parent"] =
        join(names_.levels(parent),
             url_decode(property(client_.properties(), "namespace-separator", "%1F")));
  const std::string what =
      parent.empty() ? "list its namespaces" : "list the namespaces under " + parent;
  Strings spaces;
  list_if_allowed([&] {
    client_.reading(what, [&] {
      for (const Json& levels : client_.list("namespaces", "namespaces", query, what))
        spaces.push_back(names_.ours(join(levels.get<Strings>(), ".")));
    });
  });
  Strings found;
  for (const std::string& space : spaces) {
    // A server without nesting may ignore the parent.
    if (!parent.empty() && !space.starts_with(parent + ".")) continue;
    found.push_back(space);
    if (split(space, '.').size() < kMaxNamespaceDepth) found.append_range(namespaces_under(space));
  }
  return found;
}

std::optional<std::vector<TableName>> RestCatalog::tables_in(const std::string& space) {
  const std::string what = "list the tables of " + space;
  const Json identifiers = client_.list(namespace_path(space) + "/tables", "identifiers", {}, what);
  if (identifiers.is_null()) return std::nullopt;
  std::vector<TableName> names;
  client_.reading(what, [&] {
    for (const Json& identifier : identifiers)
      names.push_back({space, names_.ours(identifier.at("name"))});
  });
  return names;
}

std::vector<TableName> RestCatalog::list_tables() {
  std::vector<TableName> names;
  for (const std::string& space : namespaces_under(""))
    list_if_allowed(
        [&] { names.append_range(tables_in(space).value_or(std::vector<TableName>())); });
  return names;
}

Listing RestCatalog::list_around(const std::string& space) {
  if (auto names = tables_in(space)) return {*std::move(names)};
  Listing listing;
  for (const std::string& other : namespaces_under("")) {
    if (other != space && same_name(other, space))
      listing.tables.append_range(tables_in(other).value_or(std::vector<TableName>()));
  }
  return listing;
}

TablePtr RestCatalog::adopt(const TableName& name, const Json& answer) {
  try {
    const std::string location =
        optional_member<std::string>(answer, "metadata-location").value_or("");
    TablePtr table = known(name).table;
    const Json& mode = member(member(answer, "config"), "scan-planning-mode");
    const bool plans = mode.is_string() && same_name(mode.get<std::string>(), "server");
    if (!table || location.empty() || table->metadata_location != location ||
        table->needs_server_planning != plans)
      table = std::make_shared<Table>(name, location,
                                      metadata_from_json(member(answer, "metadata")), plans);
    grant_credentials(*table, answer);
    return table;
  } catch (const Error& error) {
    throw error.at("table " + name.text());
  } catch (const Json::exception&) {
    throw client_.explain("load table " + name.text(), {.status = 200});
  }
}

TablePtr RestCatalog::load(const TableName& name) {
  Known now = known(name);
  const HttpResponse response = client_.send({.path = table_path(name), .etag = now.etag});
  if (response.status == 304 && now.table) return now.table;
  const Json answer = response.json();
  // A proxy's 404 must not pass for the catalog's word that there is no such table.
  const bool is_absent = response.status == 404 && member(answer, "error").is_object();
  if (!is_absent && !(response.ok() && member(answer, "metadata").is_object()))
    throw client_.explain("load table " + name.text(), response);
  const TablePtr table = is_absent ? nullptr : adopt(name, answer);
  const std::scoped_lock lock(mutex_);
  known_[name].table = table;
  known_[name].etag = is_absent ? "" : property(response.headers, "etag");
  known_[name].token = property(string_members(member(answer, "config")), "token");
  return table;
}

std::vector<TablePtr> RestCatalog::load_tables(std::span<const TableName> names) {
  std::vector<TablePtr> tables(names.size());
  parallel_for(
      names.size(),
      [&](size_t i) {
        if (TablePtr table = load(names[i]); !is_placeholder(table)) tables[i] = std::move(table);
      },
      kParallelRequests);
  return tables;
}

void RestCatalog::register_table(const TableName& name, const std::string& metadata_location) {
  client_.require({"POST",
                   namespace_path(name.space) + "/register",
                   {{"name", names_.theirs(name.name)}, {"metadata-location", metadata_location}}},
                  "register table " + name.text());
}

void RestCatalog::ensure_namespace(const std::string& space) {
  if (const std::scoped_lock lock(mutex_); namespaces_.contains(space)) return;
  const auto is_missing = [&] {
    return client_.send({.path = namespace_path(space)}).status == 404;
  };
  if (is_missing()) {
    if (space.contains('.')) ensure_namespace(space.substr(0, space.rfind('.')));
    const HttpResponse response =
        client_.send({"POST",
                      "namespaces",
                      {{"namespace", names_.levels(space)}, {"properties", Json::object()}},
                      true});
    if (!response.ok() && response.status != 409 && is_missing())
      throw client_.explain("create the namespace " + space, response);
  }
  const std::scoped_lock lock(mutex_);
  namespaces_.insert(space);
}

}  // namespace reble
