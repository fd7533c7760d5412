#pragma once

#include <set>

#include "catalog/catalog.h"
#include "catalog/rest/rest_client.h"
#include "catalog/rest/rest_names.h"
#include "storage/object_store.h"

namespace reble {

class RestCatalog : public Catalog {
 public:
  // Gives `store` the server's storage settings, and each table's credentials as it is loaded.
  RestCatalog(const Properties& properties, const Environment& environment, ObjectStore& store);

  // Ours, between the server's defaults and its overrides.
  [[nodiscard]] const Properties& properties() const { return client_.properties(); }

  std::vector<TableName> list_tables() override;
  Listing list_around(const std::string& space) override;
  std::vector<TablePtr> load_tables(std::span<const TableName> names) override;
  std::vector<TableName> list_views(const std::string& space) override;
  std::shared_ptr<const View> load_view(const TableName& name) override;
  bool has_transactions() override { return has_transactions_; }
  bool applies_changes_itself() override { return true; }
  bool expires_snapshots_itself() override { return is_s3_tables(client_.properties()); }
  CommitResult commit(const Changes& changes) override;
  bool drop_table(const Table& table) override;
  void check_rename(const TableName& name) override;
  void rename_table(const TableName& from, const TableName& to) override;
  void register_table(const TableName& name, const std::string& metadata_location) override;
  void ensure_namespace(const std::string& space) override;
  std::string location_for(const TableName& name) override;
  TablePlace place_table(const TableName& name, const TableDefinition& definition) override;
  bool vend_for_dropped(const TableName& name, const std::string& metadata_location) override;
  // The table as the server starts it.
  TablePtr staged_as(const TableName& name, const TableDefinition& definition);
  // Once the table is created, so that a later one of its name gets a place of its own.
  void forget_place(const TableName& name);

 private:
  struct Known {
    TablePtr table;   // As last loaded.
    TablePtr staged;  // The server's choices for a table that is yet to be committed.
    Json definition;  // What it was staged with.
    std::string etag;
    std::string token;
  };

  [[nodiscard]] std::string namespace_path(const std::string& space) const;
  [[nodiscard]] std::string table_path(const TableName& name) const;
  [[nodiscard]] bool offers_views() const;
  // For when the server has said that a name is taken.
  void refuse_name_of_view(const TableName& name);
  Known known(const TableName& name);
  Strings namespaces_under(const std::string& parent);
  // Empty if there is no such namespace.
  std::optional<std::vector<TableName>> tables_in(const std::string& space);
  // Also gives a placeholder, which `load_tables` hides.
  TablePtr load(const TableName& name);
  TablePtr adopt(const TableName& name, const Json& answer);
  void grant_credentials(const Table& table, const Json& answer);
  Json renewed_credentials(const TableName& name);
  HttpResponse post_rename(const TableName& from, const TableName& to);
  void delete_entry(const TableName& name, const Table& table);
  void put_back(const TableName& aside, const Table& table);
  Properties properties_of_trial(const TableName& name, const Properties& wanted);
  HttpResponse post_new_table(const TableName& name, Json definition, bool staged);
  HttpResponse post_staged(const TableName& name, const Json& definition);
  TablePtr stage(const TableName& name, const Json& definition);
  TablePtr make_placeholder(const TableName& name, const Json& definition);
  [[nodiscard]] Error creation_failure(const TableName& name, const HttpResponse& response);
  Json creation_body(const TableName& name, const Change& creation);
  bool lacks_transactions(const Table& table);
  Json commit_body(const TableName& name, const Change& change);
  CommitResult refusal(const Changes& changes, const HttpResponse& response);

  RestClient client_;
  ObjectStore& store_;
  RestNames names_;
  std::atomic<bool> has_transactions_;
  std::mutex mutex_;
  std::map<TableName, Known> known_;
  std::mutex trial_mutex_;
  std::map<Properties, Properties> trials_;  // What the server made of a table's properties.
  std::set<std::string> namespaces_;         // Those known to exist.
};

}  // namespace reble
