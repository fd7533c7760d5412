#pragma once

#include <set>

#include "iceberg/table.h"
#include "migrations/statement.h"

namespace reble {

// What a table should look like. Whatever it leaves unsaid stays as the table has it.
struct Contract {
  std::string origin;
  Strings table;
  bool strict = false;  // Columns that it does not list are dropped.
  Fields columns;       // Without ids. An empty doc says nothing.
  // These three hold dotted names.
  std::set<std::string> nullable;       // Said to be so. NOT NULL is in the field itself.
  std::set<std::string> must_exist;     // "required: true", as iceberg-ops means it.
  std::set<std::string> may_be_absent;  // "required: false"
  std::optional<std::vector<NamedTerm>> partition_by;
  std::optional<LayoutTerms> sort_by;
  std::optional<Strings> identifier_fields;
  Properties properties;
};

// Says all that the schema does.
Contract contract_from(const Schema& schema);
// Says all that the table does, but where it lies.
Contract contract_from(const Table& table);

}  // namespace reble
