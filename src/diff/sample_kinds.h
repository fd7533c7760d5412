#pragma once

#include "diff/shared_column.h"
#include "engine/engine_session.h"

// The kind of a differing row is a text with a letter for each of some columns, which says what is
// notable about it there.
namespace reble {

// SQL for a changed row's kind: in each column a rise, a fall, to NULL, from NULL, or another
// value.
std::string kind_of_change_sql(const SharedColumns& changed);
// SQL for the kind of the rows of "delta" that pass the filter: where they have NULLs. Empty if
// they all have the same ones.
std::string kind_of_nulls_sql(EngineSession& session, const Strings& columns,
                              const std::string& filter);

// Positions among the kinds, which come commonest first. Each next one is that which shows most
// that those before it did not, so that any first few are a good choice.
std::vector<size_t> most_telling_kinds(const Strings& kinds, size_t count);

}  // namespace reble
