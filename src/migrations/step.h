#pragma once

#include "migrations/ledger.h"
#include "migrations/revision.h"

namespace reble {

// One revision, in one direction.
struct Step {
  Revision revision;
  bool upgrade = true;
  RevisionRecord record;
  bool accept_lost_values = false;
  bool accept_missed_rows = false;
};

// How a Python revision's changes get committed once it uses PyIceberg directly.
struct LiveAccess {
  std::function<void()> begin;  // Called once, before the first `flush`.
  std::function<void(Draft&)> flush;
};

// The type of the Error that ends a preview at a revision's first use of PyIceberg.
inline constexpr const char* kReplayStopped = "ReplayStopped";

// An exception that a revision's own code raised, as opposed to a change that we refused.
class RevisionRaised : public Error {
 public:
  explicit RevisionRaised(const Error& error) : Error(error) {}
};

// The message, after the exception's name if it is one, since "'x'" alone says nothing.
std::string with_type(const Error& error);

DraftOptions options_for(const Migrator& migrator, const Step& step);
// Whether its file says so. It must have no syntax error.
bool is_never_undone(const Revision& revision);
// Finds what can be found without a table: syntax errors, and files that Python cannot import.
void check_loads(const Migrator& migrator, Step& step);
// Drafts the step's changes. Without `live` it is a preview, in which no hook runs.
void draft_step(const Migrator& migrator, const Step& step, Draft& draft, const LiveAccess* live);
// A failure is only a warning, since the history is written by then.
void run_post_hook(const Migrator& migrator, const Step& step, const LiveAccess& live);

}  // namespace reble
