#pragma once

#include "build/site.h"
#include "unit_tests/given_tables.h"

namespace reble {

// The columns of the tables that tests give rows for. They come from the catalog, as the branch
// sees it, and for a model that is edited or not built, from its SQL. It reads no rows.
class InputCatalog {
 public:
  InputCatalog(const BuildSite& site, const BranchView& view) : site_(site), view_(view) {}

  const KnownColumns& columns_of(const TableName& table);

 private:
  bool is_built_as_written(const Model& model);
  KnownColumns from_sql(const Model& model);

  const BuildSite& site_;
  const BranchView& view_;
  std::map<TableName, KnownColumns> known_;
  std::map<const Model*, bool> built_as_written_;
};

}  // namespace reble
