#pragma once

#include "branching/workspace.h"

// Remembered rows cannot be computed again, so they go only where their table is named.
namespace reble {

// Empty unless a model with memory built the table.
std::optional<int64_t> remembered_rows(const BuildSite& site, const TableState& state,
                                       const std::string& base_ref);

// Whether one of the names, as they are given to --discard, is this table's.
bool names_table(const Workspace& workspace, const Strings& names, const TableName& table);

// The error for publishing a change that discards these rows, unless each table is named.
std::optional<Error> refuse_discards(const Workspace& workspace,
                                     const std::map<TableName, int64_t>& rows,
                                     const Strings& names);

// Why the next refresh could not make up for taking back the step that led from one state of a
// table to the other. Empty if it could, and for a table without memory.
std::string why_step_is_unrepeatable(const BuildSite& site, CatalogView& catalog,
                                     const std::string& base_ref, const TableState& before,
                                     const TableState& after);

}  // namespace reble
