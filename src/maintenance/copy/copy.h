#pragma once

#include "maintenance/copy/request.h"

namespace reble {

// The source at the snapshot that was asked for, with that one's schema; or as it is now.
TableState source_state(const CopyEnds& ends, const CopyRequest& request);

// Stages the rows on a branch of the destination, and publishes them in one commit. Whatever can be
// refused is refused before anything is written. Fills `result` as it goes, and throws Error with
// Exit::Blocked if the verification fails.
void copy_table(const CopyEnds& ends, const CopyRequest& request, bool dry_run, Json& result);

}  // namespace reble
