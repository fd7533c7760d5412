#pragma once

#include "migrations/ddl/tokens.h"
#include "migrations/statement.h"

namespace reble::ddl {

// Reads one statement, without its ';'. One that names several columns gives a Statement for each.
Statements parse_statement(Cursor& cursor);

}  // namespace reble::ddl
