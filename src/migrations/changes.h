#pragma once

#include "migrations/draft.h"

namespace reble {

struct ChangeNote {
  std::string text;
  bool destructive = false;   // Readers lose rows or values.
  bool irreversible = false;  // No inverse can be derived.
};

struct TableChanges {
  TableName table;
  std::vector<ChangeNote> notes;
};

// What the draft really changes, table by table, however its statements got there.
std::vector<ChangeNote> describe_changes(DraftTable& table);
std::vector<TableChanges> describe_changes(Draft& draft);

// What a migration can change of a table, by name and without ids: "column id" -> "long not null".
using Shape = Properties;
using Shapes = std::map<TableName, Shape>;

Shape shape_of(const TableMetadata& table);
Shapes carried_forward(Shapes shapes, Draft& draft);
Json shapes_json(const Shapes& shapes);
Shapes shapes_from(const Json& tables);
// How the live table differs. Properties that `expected` lacks are nobody's concern.
Strings find_drift(const Shape& expected, const Shape& live);

}  // namespace reble
