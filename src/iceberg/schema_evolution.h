#pragma once

#include <span>

#include "iceberg/schema.h"

namespace reble {

// Gives field ids to a query's columns. A column keeps the id, doc and nullability that it has in
// the first of `earlier` where its name appears with the same or a promotable type. Any other
// gets an id above `last_column_id`, so that no two branches can mean different things by one id.
Schema assign_field_ids(Fields columns, std::span<const Schema* const> earlier, int last_column_id);

}  // namespace reble
