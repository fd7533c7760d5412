#include "branching/health.h"

#include <format>

#include "branching/claim.h"
#include "build/situation.h"
#include "publish/arrivals.h"
#include "publish/refs.h"

namespace reble {
namespace {

void note_earlier(std::optional<int64_t>& since_ms, std::optional<int64_t> other_ms) {
  if (other_ms && (!since_ms || *other_ms < *since_ms)) since_ms = other_ms;
}

class LagFinder {
 public:
  LagFinder(const Workspace& workspace, const BranchView& base)
      : workspace_(workspace), base_(base) {}

  std::vector<Lag> find() {
    for (const Model* model : workspace_.project().models()) {
      const TableState state = base_.read(model->table);
      const auto build = last_build(state, base_.record().base_ref);
      if (!build) continue;
      Lag lag{model};
      const Reason staleness = check_staleness(workspace_, base_, *model);
      if (staleness.is_from_upstream() || staleness.cause == Cause::NewDay ||
          staleness.cause == Cause::LaterRows)
        lag.reason = staleness.words();
      // By the published build's own record, which also holds where the checkout has an edit.
      for (const auto& [input, read] : build->inputs) add_input(lag, state, input, read);
      if (lag.reason.empty()) continue;
      position_of_[model->table] = lags_.size();
      lags_.push_back(std::move(lag));
    }
    return std::move(lags_);
  }

 private:
  void add_input(Lag& lag, const TableState& built, const std::string& input,
                 const InputVersion& read) {
    const size_t dot = input.rfind('.');
    const TableName table{input.substr(0, dot), input.substr(dot + 1)};
    const TableState now = base_.read(table);
    if (now.table && (now.table->metadata.uuid != read.uuid || rows_version(now) != read.rows)) {
      if (lag.reason.empty()) lag.reason = Reason{Cause::InputRows, table.name}.words();
      const auto [known, is_new] = changes_.try_emplace({table, read.rows});
      if (is_new) known->second = time_of_change(now, read.rows, built.snapshot()->timestamp_ms);
      note_earlier(lag.since_ms, known->second);
    }
    if (const auto parent = position_of_.find(table); parent != position_of_.end()) {
      const Lag& above = lags_[parent->second];
      if (lag.reason.empty()) lag.reason = std::format("{} is behind", above.model->name);
      note_earlier(lag.since_ms, above.since_ms);
    }
  }

  const Workspace& workspace_;
  const BranchView& base_;
  std::vector<Lag> lags_;
  std::map<TableName, size_t> position_of_;
  std::map<std::pair<TableName, int64_t>, std::optional<int64_t>> changes_;
};

}  // namespace

std::vector<Lag> models_behind(const Workspace& workspace, const BranchView& base) {
  return LagFinder(workspace, base).find();
}

std::optional<RefreshTrouble> last_failed_refresh(const Workspace& workspace,
                                                  const BranchView& base) {
  const State& state = base.catalog().state();
  const std::string& base_ref = base.record().base_ref;
  std::optional<RefreshTrouble> last;
  if (auto stored = refresh_failure(state.table(), base_ref)) last = {std::move(*stored)};
  if (is_being_refreshed(workspace, base)) return last;
  for (const BranchRecord& record : transient_branches(state, base_ref)) {
    if (last && last->failure.at_ms >= record.created_ms) continue;
    RefreshFailure failure{.at_ms = record.created_ms,
                           .since_ms = last ? last->failure.since_ms : record.created_ms,
                           .attempts = last ? last->failure.attempts + 1 : 1,
                           .author = record.author,
                           .reason = "it was cut off"};
    const BranchView run(base.catalog(), record);
    for (const TableName& table : record.scope) {
      if (run.anchor_token(table) == base_token(base.read(table)))
        failure.models.push_back({table, "it was not published"});
    }
    if (!failure.models.empty()) last = {std::move(failure), true};
  }
  return last;
}

bool is_being_refreshed(const Workspace& workspace, const BranchView& base) {
  return Lease::is_held(base.catalog().state().table(),
                        run_lease_names({.record = base.record(), .is_base = true}),
                        workspace.warehouse.clock());
}

}  // namespace reble
