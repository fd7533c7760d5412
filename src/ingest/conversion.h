#pragma once

#include "ingest/source_file.h"

// From a file's values to a table's types, exactly or not at all.
namespace reble {

// SQL for a text column without the spaces around it, and NULL if nothing is left.
std::string trimmed(const SourceFile::Column& column);

// SQL for whether such a text lets a new column have the type.
std::string suggests(const std::string& text, const Type& type);

bool holds_every_value(DuckDbSession& session, const SourceFile& file,
                       const SourceFile::Column& column, const Type& type);

// Whether `exact_conversion` checks each value, for which it needs `numbered_rows`.
bool needs_check(const SourceFile::Column& column, const Type& type);

// SQL for the column as `type`. It fails, naming row and value, where that would lose anything.
std::string exact_conversion(const SourceFile& file, const SourceFile::Column& column,
                             const Type& type);

}  // namespace reble
