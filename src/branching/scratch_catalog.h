#pragma once

#include "base/files.h"
#include "engine/engine.h"
#include "publish/branch_view.h"

namespace reble {

// The tables as a command saw them, with commits that stay in memory and new files in a local
// folder. The folder goes with the catalog, so what was written can be read only while that exists.
class ScratchCatalog final : public Catalog {
 public:
  ScratchCatalog(CatalogView& seen, const EngineOptions& options);
  ~ScratchCatalog() override;

  // Sends the table's new files to the folder. Only then does it take commits; a new one always
  // does.
  void open(const TableName& name);

  std::vector<TablePtr> load_tables(std::span<const TableName> names) override;
  CommitResult commit(const Changes& changes) override;
  std::string location_for(const TableName& name) override;
  bool has_transactions() override { return true; }
  void ensure_namespace(const std::string& /*space*/) override {}

  std::vector<TableName> list_tables() override;
  bool drop_table(const Table& table) override;
  void rename_table(const TableName& from, const TableName& to) override;
  void register_table(const TableName& name, const std::string& metadata_location) override;

 private:
  TablePtr find(const TableName& name);

  CatalogView& seen_;
  fs::path folder_;
  std::mutex mutex_;
  std::map<TableName, TablePtr> opened_;
};

}  // namespace reble
