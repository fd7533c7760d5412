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
// clang-format on

using Action = std::variant<CreateTable, DropTable, RenameTable, AddColumn, DropColumn,
                            RenameColumn, SetType, SetComment, SetRequired, MoveColumn,
                            SetIdentifier, DropIdentifier, AddPartitionField, DropPartitionField,
                            SetWriteOrder, SetProperties, RemoveProperties, InsertRows, ChangeRows>;

struct Statement {
  Strings table;
  Action action;
  std::string place;  // "file:line:column", for errors.
};

using Statements = std::vector<Statement>;

}  // namespace reble
