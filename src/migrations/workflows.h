#pragma once

#include "migrations/applier.h"
#include "migrations/preview.h"

namespace reble {

struct MigrationRequest {
  enum class Verb : uint8_t { Migrate, Rollback, Stamp };

  Verb verb = Verb::Migrate;
  std::string target;
  int64_t steps = 1;  // For a rollback without a target.
  Allowed allowed;
};

// The steps that the request comes to, in order. An unfinished one is first.
std::vector<Step> select_steps(const Standing& standing, const MigrationRequest& request);
// An error for each problem that stands in the request's way; warnings for the others.
std::vector<Error> refusals(const Standing& standing, const MigrationRequest& request,
                            bool has_steps, Report& report);
// Replays the steps on the tables as they are, or as an unfinished attempt found them.
Preview preview_steps(const Migrator& migrator, const Standing& standing,
                      std::span<const Step> steps);

// Adds each step to `done` as it completes, so that they can be reported beside an error.
void carry_out(const Migrator& migrator, const MigrationRequest& request,
               std::vector<StepResult>& done);

}  // namespace reble
