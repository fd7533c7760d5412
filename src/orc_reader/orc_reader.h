#pragma once

#include "engine/formats/row_file.h"

// libreble_orc: Apache's ORC library, as a library of its own that is loaded on demand.
extern "C" __attribute__((visibility("default"))) void reble_open_orc(
    const reble::formats::FileBytes& bytes, std::unique_ptr<reble::formats::RowFile>& opened);
