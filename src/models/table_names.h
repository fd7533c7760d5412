#pragma once

#include <map>
#include <span>

#include "iceberg/table.h"

namespace reble {

// Finds the table that a name in SQL means. SQL ignores case, while catalogs do not.
class TableNames {
 public:
  TableNames(std::string catalog_name, std::string default_space, std::span<const TableName> known);

  // The known table of that name in any case, else the name as it is spelt.
  [[nodiscard]] TableName resolve(const Strings& parts) const;
  void add(const TableName& name);
  [[nodiscard]] const std::string& default_space() const { return default_space_; }

 private:
  std::string catalog_name_;
  std::string default_space_;
  std::multimap<TableName, TableName> by_folded_name_;
};

}  // namespace reble
