#pragma once

#include <memory>
#include <string>

#include "engine/engine.h"

namespace reble {

namespace syntax {
struct Query;
}

struct SyntaxTree {
  std::shared_ptr<const syntax::Query> root;
  // It stands in for a PIVOT whose columns come from the data: it reads the same, but means
  // something else, so it is not to be printed.
  bool columns_vary = false;

  // Whether it is SHOW TABLES or the like, which needs every table bound.
  [[nodiscard]] bool lists_tables() const;
};

// Throws Error with Exit::BadModel, naming origin and line, unless the text is one query. The tree
// is shallow enough for recursive walks.
SyntaxTree parse_query(Engine& engine, const std::string& sql, const std::string& origin);

// What DuckDB calls the column of "SELECT expression", which need not bind.
std::string name_of_only_column(Engine& engine, const std::string& select);

}  // namespace reble
