#pragma once

#include "migrations/ddl/tokens.h"
#include "migrations/statement.h"

namespace reble::ddl {

// Reads what follows "MERGE INTO table".
MergeRows parse_merge(Cursor& cursor, const std::string& table);

}  // namespace reble::ddl
