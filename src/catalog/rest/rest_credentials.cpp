#include "catalog/rest/rest_catalog.h"
#include "catalog/rest/rest_tables.h"

// The storage settings and credentials that a catalog hands out with a table.
namespace reble {
namespace {

// The storage properties that an answer gives for a location, on top of those known from before.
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
  // A table's own token is what its signer expects.
  if (vended.contains("token") && asks_for_signer(vended))
    vended["signer.token"] = vended.at("token");
  std::erase_if(before, [](const auto& entry) { return entry.first.contains("token"); });
  vended.merge(before);
  return storage_properties(vended);
}

}  // namespace

Json RestCatalog::renewed_credentials(const TableName& name) {
  const Known now = known(name);
  const bool is_staged = now.staged && !now.table && !is_placeholder(now.staged);
  const std::string what = "renew the credentials of " + name.text();
  if (is_staged ||
      client_.offers("GET /v1/{prefix}/namespaces/{namespace}/tables/{table}/credentials")) {
    const HttpResponse response =
        client_.send({.path = table_path(name) + "/credentials", .token = now.token});
    if (Json answer = response.json(); !member(answer, "storage-credentials").empty())
      return answer;
    // A server that keeps a staged table answers above, and would replace it if it were staged
    // again. For one that keeps none there is no other way.
    if (is_staged && !is_unsupported(response)) throw client_.explain(what, response);
  }
  if (is_staged) {
    Json definition = now.definition;
    definition["location"] = now.staged->metadata.location;
    if (const HttpResponse response = post_new_table(name, definition, true); response.ok())
      return response.json();
  }
  return client_.require({.path = table_path(name)}, what);
}

void RestCatalog::grant_credentials(const Table& table, const Json& answer) {
  const TableMetadata& metadata = table.metadata;
  const Properties general = storage_properties(string_members(member(answer, "config")));
  std::set<std::string> folders{metadata.location};
  for (const char* key : {"write.data.path", "write.metadata.path"}) {
    if (metadata.properties.contains(key)) folders.insert(metadata.properties.at(key));
  }
  // Such a prefix would put this table's credentials in the way of every other's.
  std::set<std::string> wide{metadata.location.substr(0, metadata.location.find("://")) + "://"};
  for (const Json& credential : member(answer, "storage-credentials")) {
    const std::string prefix = credential.at("prefix");
    (metadata.location.starts_with(prefix) ? wide : folders).insert(prefix);
  }
  const auto renewal = [&](const std::string& prefix) {
    return [this, name = table.name, prefix, general] {
      return vended_for(prefix, renewed_credentials(name), general);
    };
  };
  for (const std::string& folder : folders)
    store_.grant(folder, vended_for(folder, answer, general), renewal(folder));
  for (const std::string& prefix : wide)
    store_.grant_to_table(metadata.location, prefix, vended_for(prefix, answer, general),
                          renewal(prefix));
  // A table that was moved leaves these behind. They lead to its other files.
  store_.note_table_file(metadata.location, table.metadata_location);
  for (const Snapshot& snapshot : metadata.snapshots)
    store_.note_table_file(metadata.location, snapshot.manifest_list);
}

}  // namespace reble
