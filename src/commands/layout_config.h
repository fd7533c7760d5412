#pragma once

#include "commands/config.h"

namespace reble {

// The sections `namespaces` and `seeds`. The catalog, the folder of models, the default namespace
// and the engine's settings must have been read.
void read_layout(ConfigTree& tree, Config& config);

}  // namespace reble
