#pragma once

#include "migrations/step.h"

namespace reble {

struct StepPreview {
  std::string version;
  bool previewed = false;
  bool live = false;  // It uses PyIceberg directly, so `tables` holds only what came before that.
  std::vector<TableChanges> tables;
};

struct Preview {
  std::vector<StepPreview> steps;  // One for each step, also after the replay has stopped.
  TableOverlay tables;             // As the steps that were previewed leave them.
  std::optional<Error> error;      // What stopped it, unless that was a use of PyIceberg.
  bool raised_by_revision = false;

  [[nodiscard]] bool complete() const { return steps.empty() || steps.back().previewed; }
};

// Replays the steps in memory, each on the result of the last. Runs no hook and writes nothing.
Preview preview(const Migrator& migrator, std::span<const Step> steps, TableOverlay start = {},
                bool from_nothing = false);

}  // namespace reble
