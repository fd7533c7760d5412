#pragma once

#include <span>

#include "iceberg/layout.h"
#include "iceberg/value.h"

namespace reble {

// The partition value of a source value. The transform must accept the type.
Value apply_transform(const Transform& transform, const Type& source, const Value& value);

// Equal for two partitions exactly when their values are, with NaN equal to itself.
std::string partition_key(std::span<const Value> values);

}  // namespace reble
