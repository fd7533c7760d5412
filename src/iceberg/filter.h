#pragma once

#include <string>
#include <vector>

#include "iceberg/manifest.h"

namespace reble {

// A condition that holds for every row that a query needs of a table, with DuckDB's meaning.
// It serves only to pass over files: the engine still applies the query's own conditions.
struct Filter {
  enum class Op : uint8_t {
    All,
    Any,
    Equal,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    IsNull,
    NotNull,
    Between,  // Two comparisons that share one type, so that neither holds unless both are exact.
  };

  Op op = Op::All;  // "All" of no parts is true.
  std::string column;
  std::string literal;
  // String for a quoted literal, which takes the column's type; Decimal for any exact number.
  Kind literal_kind = Kind::String;
  std::vector<Filter> parts;
};

// Answers "no" only when metadata proves that no row matches. A comparison that it cannot carry
// out exactly as the engine would is taken to match.
class Pruner {
 public:
  Pruner(const Filter& filter, const Schema& schema, const TableMetadata& table);

  // The columns whose statistics it looks at.
  [[nodiscard]] const std::vector<int>& field_ids() const { return field_ids_; }
  [[nodiscard]] bool may_match(const ManifestFile& manifest) const;
  [[nodiscard]] bool may_match(const DataFile& file) const;

  // A filter bound to a schema. A comparison is a range, whose open ends are null.
  struct Test {
    Filter::Op op = Filter::Op::All;
    const Field* field = nullptr;
    Value low;
    Value high;
    bool strict = false;
    std::vector<Test> parts;
  };

 private:
  Test bind(const Filter& filter, const Schema& schema);

  const TableMetadata& table_;
  std::vector<int> field_ids_;
  Test test_;
};

}  // namespace reble
