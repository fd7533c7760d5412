#pragma once

#include "build/ways.h"

namespace reble {

struct ModelResult {
  const Model* model = nullptr;
  BuildPlan plan;                // The last, if a shortcut did not hold.
  std::vector<Reason> findings;  // What made a shortcut possible.
  bool ran = false;              // Its query was run.
  int64_t rows = 0;              // Those written.
  int64_t duration_ms = 0;
  std::optional<Error> error;
  const Model* failed_ancestor = nullptr;

  [[nodiscard]] const char* mode() const {
    if (plan.way == Way::Step) return "step";
    return plan.way == Way::Patch && !error ? "incremental" : "full";
  }
  [[nodiscard]] const char* status() const {
    if (error) return "error";
    return ran ? "ran" : "skipped";
  }
  // Why it ran or was skipped, and how.
  [[nodiscard]] std::string explanation() const;
  [[nodiscard]] std::optional<std::string> why_in_full() const;
};

// Builds models as one branch sees the warehouse, for one run. Thread-safe.
class ModelBuilder {
 public:
  ModelBuilder(const BuildSite& site, const BranchView& view, const RunIdentity& run)
      : site_(site),
        view_(view),
        run_(run),
        same_rows_(site.engine, site.warehouse.storage),
        known_changes_(site.engine, site.warehouse.storage) {}

  // Decides, takes that way, and commits what it wrote. A failure is part of the result.
  ModelResult build(const Model& model, Demand demand);
  ModelResult pass_over(const Model& model, const Model& failed_ancestor);

 private:
  void carry_out(const Model& model, Demand demand, ModelResult& result);
  void announce_end(const ModelResult& result);

  const BuildSite& site_;
  const BranchView& view_;
  const RunIdentity& run_;
  SameRows same_rows_;
  KnownChanges known_changes_;
};

}  // namespace reble
