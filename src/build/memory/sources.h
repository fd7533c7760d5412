#pragma once

#include "build/ways.h"

// Edits to models and seeds change the tables that a step reads, but bring no new data. So whether
// a step would be the last one again is told by the data behind those tables.
namespace reble {

// Fills in what lies behind the job's inputs now.
void note_sources(const BuildJob& job, MemoryRecord& memory);

// Whether any data has come since the step that left this record.
bool has_new_data(const BuildJob& job, const MemoryRecord& last);

}  // namespace reble
