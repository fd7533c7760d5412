#pragma once

#include "engine/sql_flavour.h"

// The only place where names, values and types become Spark SQL.
namespace reble::spark {

const SqlFlavour& spark_sql();

// Throws Error, naming the column, for a type that Spark lacks.
void check_types(const Fields& columns);

// From Spark's JSON form of a type.
Type type_from_spark(const Json& json);

}  // namespace reble::spark
