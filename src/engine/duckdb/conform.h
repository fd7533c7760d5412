#pragma once

#include "engine/duckdb_session.h"

namespace reble::duck {

// A condition that holds where a required field within `value` is null. Empty if none is required.
std::string lacks_required(const std::string& value, const Field& field, int depth = 0);

// A SELECT that gives the relation's columns the schema's names and exact types, and fails on a
// NULL in a required field at any depth.
std::string conforming_select(const Relation& source, const Schema& schema);

}  // namespace reble::duck
