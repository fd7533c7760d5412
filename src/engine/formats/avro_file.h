#pragma once

#include "engine/formats/row_file.h"

namespace reble::formats {

std::unique_ptr<RowFile> open_avro(FileBytes bytes);

}  // namespace reble::formats
