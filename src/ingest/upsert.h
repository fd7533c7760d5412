#pragma once

#include "diff/row_patch.h"

namespace reble {

// The given columns, else the table's identifier fields. Throws Error with Exit::Usage if there are
// neither, or the table lacks one.
Strings upsert_key(const Schema& schema, const Strings& given);

struct Upsert {
  FilePatch patch;  // Empty if the table has these rows already.
  int64_t rows = 0;
  int64_t replaced = 0;  // How many of the table's rows had one of the keys.
};

// Writes the files that put `rows` in place of the table's rows with the same key. `lacking` are
// the columns that a file does not have. Throws Error, and leaves no file, for a key that repeats
// or is NULL, and where a lacking column would lose a value.
Upsert write_upsert(DuckDbSession& session, const TableState& table, const WriteTarget& target,
                    const Relation& rows, const Strings& key, const std::set<std::string>& lacking);

}  // namespace reble
