#pragma once

#include "unit_tests/unit_test.h"

namespace reble {

// Fills the header and the rows. `text` has LF line ends, and starts at that line of the file. An
// empty value is NULL, and "" is the empty text. Throws Error, naming the line.
void read_csv_fixture(std::string_view text, const std::string& file, int line, Fixture& fixture);

}  // namespace reble
