#pragma once

#include "ingest/source_file.h"

// From a file's values to a table's types, exactly or not at all.
namespace reble {

// The columns of a new table: for each name, the narrowest type that holds every file's values.
Fields infer_columns(Session& session, const std::vector<SourceFile>& files);

// SQL for the column as `type`. It fails, naming row and value, where that would lose anything.
std::string exact_conversion(const SourceFile& file, const SourceFile::Column& column,
                             const Type& type);

}  // namespace reble
