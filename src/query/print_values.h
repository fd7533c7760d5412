#pragma once

#include "query/tree.h"

namespace reble::syntax {

// Each is quoted.
std::string names_sql(const Strings& names, std::string_view separator = ", ");
std::string type_sql(const DataType& type);
// Of exactly its type. It may start with a minus sign.
std::string literal_sql(const Literal& literal);
// In brackets if there are several.
std::string literals_sql(const std::vector<Literal>& literals);

}  // namespace reble::syntax
