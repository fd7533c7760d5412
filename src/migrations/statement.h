#pragma once

#include <variant>

#include "iceberg/change.h"
#include "iceberg/layout_terms.h"

// What a revision can ask for, whether it is written in SQL or Python or made from a contract.
namespace reble {

using ColumnPath = Strings;

// Among its siblings. Neither set: last.
struct Position {
  bool first = false;
  std::string after;
};

struct NamedTerm {
  LayoutTerm term;
  std::string name;  // Empty: the usual one.
};

std::vector<NamedTerm> named_terms(const PartitionSpec& spec, const Schema& schema);

// clang-format off
struct CreateTable {
  Fields columns;  // Their ids do not count.
  std::vector<NamedTerm> partition_by;
  Properties properties;
  std::string location;
  bool if_not_exists = false;
  std::string query;  // If there is one, it gives the columns and the first rows.
};
struct DropTable { bool if_exists = false; };
struct RenameTable { Strings to; };

struct AddColumn { ColumnPath parent; Field field; Position position; bool if_not_exists = false; };
struct DropColumn { ColumnPath path; bool if_exists = false; };
struct RenameColumn { ColumnPath path; std::string name; };
struct SetType { ColumnPath path; Type type; };
struct SetComment { ColumnPath path; std::string doc; };
struct SetRequired { ColumnPath path; bool required = false; };
struct MoveColumn { ColumnPath path; Position position; };
struct SetIdentifier { std::vector<ColumnPath> paths; };
struct DropIdentifier { std::vector<ColumnPath> paths; };

struct AddPartitionField { NamedTerm field; };
struct DropPartitionField { LayoutTerm term; };  // A bare column may be the field's name.
struct SetWriteOrder { LayoutTerms terms; };

// Expressions and queries are DuckDB SQL.
struct InsertRows { Strings columns; std::string query; };
struct Assignment { ColumnPath path; std::string value; };
// Without assignments, it deletes the rows.
struct ChangeRows { std::string alias; std::vector<Assignment> assignments; std::string condition; };
// Without a value, the rows say which of the field's partitions are replaced.
struct PartitionChoice { LayoutTerm field; std::string value; };
struct OverwriteRows { InsertRows rows; std::vector<PartitionChoice> partition; };
// clang-format on

struct MergeClause {
  enum class Rows : uint8_t { Matched, OnlyInSource, OnlyInTarget };

  Rows rows = Rows::Matched;
  std::string condition;  // Empty: all of them.
  bool deletes = false;
  bool takes_all = false;  // SET * or INSERT *.
  // An INSERT that names no columns has empty paths.
  std::vector<Assignment> assignments;
};

struct MergeRows {
  std::string alias;
  Strings source_table;  // Empty if there is a query.
  std::string source_query;
  std::string source_alias;
  Strings source_columns;  // Other names for its first columns.
  std::string condition;
  std::vector<MergeClause> clauses;
};

using Action =
    std::variant<CreateTable, DropTable, RenameTable, AddColumn, DropColumn, RenameColumn, SetType,
                 SetComment, SetRequired, MoveColumn, SetIdentifier, DropIdentifier,
                 AddPartitionField, DropPartitionField, SetWriteOrder, SetProperties,
                 RemoveProperties, InsertRows, ChangeRows, OverwriteRows, MergeRows>;

struct Statement {
  Strings table;
  Action action;
  std::string place;  // "file:line:column", for errors.
};

using Statements = std::vector<Statement>;

}  // namespace reble
