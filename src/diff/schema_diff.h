#pragma once

#include "base/text.h"
#include "iceberg/schema.h"

namespace reble {

// Columns are matched by name, since a retyped column has a new field id.
struct SchemaDiff {
  struct Retyped {
    std::string column;
    std::string before;
    std::string after;
  };

  Strings added;
  Strings removed;
  std::vector<Retyped> retyped;
  std::vector<std::pair<std::string, std::string>> recased;
  Strings moved;  // The fewest columns whose moving explains the new order.

  // Every column that is named above.
  [[nodiscard]] Strings columns() const;
};

SchemaDiff diff_schemas(const Fields& before, const Fields& after);
Json to_json(const SchemaDiff& diff);

}  // namespace reble
