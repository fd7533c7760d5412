#pragma once

#include "iceberg/schema.h"
#include "migrations/ddl/tokens.h"

namespace reble::ddl {

// They share their names for types, but TIMESTAMP has a zone in Spark and none in Iceberg.
enum class Dialect : uint8_t { Spark, Iceberg };

Type parse_type(Cursor& cursor, Dialect dialect);
// "TYPE [NOT NULL] [COMMENT 'text']", after the name.
Field parse_field(Cursor& cursor, std::string name, Dialect dialect);

}  // namespace reble::ddl
