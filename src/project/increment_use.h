#pragma once

#include "base/text.h"

namespace reble {

// When a model is brought up to date from its inputs' changes, and not built in full.
enum class IncrementUse : uint8_t {
  Auto,  // Where that is estimated to cost less.
  Always,
  Never,
};

// In the order of the values.
inline Strings increment_use_names() { return {"auto", "always", "never"}; }

inline std::optional<IncrementUse> increment_use_named(std::string_view name) {
  const Strings names = increment_use_names();
  const auto found = std::ranges::find(names, lower(name));
  if (found == names.end()) return std::nullopt;
  return static_cast<IncrementUse>(found - names.begin());
}

}  // namespace reble
