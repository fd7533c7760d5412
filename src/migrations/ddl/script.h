#pragma once

#include "migrations/statement.h"

namespace reble::ddl {

// A .sql revision.
struct Script {
  enum class Downgrade : uint8_t { Derived, Written, Never };

  Statements upgrade;
  Statements downgrade;
  Downgrade downgrade_kind = Downgrade::Derived;
};

// Throws Error, naming origin, line and column.
Script parse_script(std::string_view text, const std::string& origin);

}  // namespace reble::ddl
