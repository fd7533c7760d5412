#pragma once

#include "diff/spared_columns.h"

namespace reble {

// Of these columns of "delta", named by their aliases, those that may give a finding about the rows
// that meet the condition. A spared one is judged by a sample, since it is costly to read.
Strings promising_columns(SparedColumns& spared, const std::string& condition,
                          const Strings& labels, const Strings& days);

}  // namespace reble
