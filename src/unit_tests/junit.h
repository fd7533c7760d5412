#pragma once

#include "unit_tests/test_run.h"

namespace reble {

// One suite for each file of tests.
std::string junit_xml(const UnitTestResults& results);

}  // namespace reble
