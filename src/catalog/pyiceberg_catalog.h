#pragma once

#include <memory>

#include "bridge/python_host.h"
#include "catalog/catalog.h"
#include "storage/object_store.h"

namespace reble {

// Any catalog that PyIceberg can open, or one that a Python caller already has.
class PyIcebergCatalog : public Catalog {
 public:
  // `address` has its "name" and "properties"; null means the host's own. Gives `store` the
  // catalog's storage settings, and each table's credentials as it is loaded.
  PyIcebergCatalog(std::shared_ptr<PythonHost> host, Json address, ObjectStore& store);

  std::vector<TableName> list_tables() override;
  Listing list_around(const std::string& space) override;
  std::vector<TablePtr> load_tables(std::span<const TableName> names) override;
  bool has_transactions() override { return false; }
  CommitResult commit(const Changes& changes) override;
  bool drop_table(const Table& table) override;
  void rename_table(const TableName& from, const TableName& to) override;
  void register_table(const TableName& name, const std::string& metadata_location) override;
  void ensure_namespace(const std::string& space) override;
  std::string location_for(const TableName& name) override;

 private:
  Json ask(const char* op, Json fields = Json::object());
  void grant(const TableName& name, const std::string& folder, const Json& answer);

  std::shared_ptr<PythonHost> host_;
  Json address_;
  ObjectStore& store_;
};

}  // namespace reble
