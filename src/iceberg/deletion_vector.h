#pragma once

#include "iceberg/manifest.h"
#include "iceberg/positions.h"

namespace reble {

// Writes a Puffin file with one deletion vector. The result lacks the data file's partition.
DataFile write_deletion_vector(Storage& storage, const std::string& path,
                               const Positions& positions, const std::string& data_file);

}  // namespace reble
