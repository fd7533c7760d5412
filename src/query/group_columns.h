#pragma once

#include <map>
#include <optional>
#include <set>

#include "iceberg/schema.h"
#include "query/walk.h"

namespace reble::syntax {

// The names that a query and its inputs give to columns.
class QueryNames : Walk {
 public:
  QueryNames(const Query& root, const std::set<std::string>& input_columns);

  // Whether this alias is the only thing in the query that the name can mean.
  [[nodiscard]] bool is_unambiguous(const std::string& alias) const;

 private:
  void expression(const Expr& node) override;
  void source(const Source& node) override;
  void query(const Query& node) override;

  const std::set<std::string>& input_columns_;
  std::map<std::string, int> aliases_;
  bool hides_names_ = false;
};

// Whether a SELECT aggregates, has a window or is DISTINCT.
bool combines_rows(const Query& select);

// The columns of a query that split its rows into groups, such that each group follows from the
// input rows that give it those values, and from no others. Leaving a column out is always safe.
class GroupColumns {
 public:
  // For a SELECT that combines rows.
  static GroupColumns of(const Query& select, const QueryNames& names);
  static GroupColumns every_column();

  [[nodiscard]] bool empty() const { return columns_.empty() && !is_every_column_; }
  [[nodiscard]] bool is_every_column() const { return is_every_column_; }
  [[nodiscard]] std::vector<size_t> positions_in(const Fields& output) const;

  // Says what a FROM clause calls the query that has them.
  void come_from(const std::string& source);
  // Returns whether the join keeps or drops each group whole, whatever its other columns hold.
  bool pass_join(const Join& join, bool is_left, bool keeps_unmatched);
  // Those that a SELECT above hands on.
  [[nodiscard]] GroupColumns through(const Query& select, const QueryNames& names) const;

 private:
  struct Column {
    std::string name;  // Empty where it has none, or shares it.
    std::optional<size_t> position;
  };

  // Adds the select list's items that `is_steady` accepts and that every window partitions by.
  void add_items(const Query& select, const QueryNames& names, const ExprTest& is_steady);
  void add_from_star(const Query& select, const std::string& name);
  [[nodiscard]] bool is_named_by(const Expr& expression) const;

  std::vector<Column> columns_;
  bool is_every_column_ = false;
  std::string source_;
  bool is_leftmost_ = true;
};

}  // namespace reble::syntax
