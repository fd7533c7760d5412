#pragma once

#include <string>

#include "engine/sql_flavour.h"

namespace reble {

// SQL for `value`, of type `own`, in a form that IS NOT DISTINCT FROM the same form of a value of
// type `other` exactly when the two are equal. No cast in it can make unequal values equal.
// Maps compare whatever the order of their entries, and structs by the fields that both have.
std::string comparable(const SqlFlavour& flavour, const std::string& value, const Type& own,
                       const Type& other);

}  // namespace reble
