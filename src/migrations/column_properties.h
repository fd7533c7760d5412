#pragma once

#include "iceberg/change.h"

namespace reble {

// What keeps the properties that name columns true when the schema changes: the name mapping, and
// the settings for one column's metrics or bloom filter.
std::vector<Update> column_property_updates(const Properties& properties, const Schema& earlier,
                                            const Schema& schema);

}  // namespace reble
