#pragma once

#include "base/json.h"
#include "base/properties.h"
#include "base/text.h"

// A value of env_var may be a secret, and every reader of a table can see what its build records.
namespace reble {

// In every string, each of these variables' values becomes ${env:NAME}, where it stands as a word.
Json without_values(Json entry, const Strings& names, const Environment& environment);
// The way back, with today's values.
Json with_values(Json entry, const Strings& names, const Environment& environment);

}  // namespace reble
