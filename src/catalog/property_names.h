#pragma once

#include <string_view>

namespace reble {

// The catalog property that this looks like a slip for; empty if there is none. Other names pass,
// since PyIceberg and servers have properties of their own.
std::string_view intended_property(std::string_view name);

}  // namespace reble
