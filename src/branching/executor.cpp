#include "branching/executor.h"

#include <condition_variable>
#include <format>
#include <semaphore>

#include "base/threads.h"
#include "branching/engine_choice.h"

namespace reble {
namespace {

constexpr int64_t kSmallInputBytes = 1 << 20;
constexpr size_t kSmallBuildsPerPlace = 3;

// Hands out each model once its parents in the list are done. Thread-safe.
class Schedule {
 public:
  explicit Schedule(const ModelList& models) : unfinished_(models.size()) {
    for (const Model* model : models) waiting_[model] = 0;
    for (const Model* model : models) {
      waiting_[model] = std::ranges::count_if(
          model->parents, [&](const Model* parent) { return waiting_.contains(parent); });
      if (waiting_[model] == 0) ready_.push_back(model);
    }
  }

  // Waits for one. Null when there will be no more.
  const Model* take() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return stopped_ || unfinished_ == 0 || next_ < ready_.size(); });
    return stopped_ || unfinished_ == 0 ? nullptr : ready_[next_++];
  }

  bool has_stopped() {
    const std::scoped_lock lock(mutex_);
    return stopped_;
  }

  void finish(const Model* model, bool goes_on) {
    const std::scoped_lock lock(mutex_);
    stopped_ = stopped_ || !goes_on;
    --unfinished_;
    for (const Model* child : model->children) {
      if (waiting_.contains(child) && --waiting_[child] == 0) ready_.push_back(child);
    }
    changed_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<const Model*, ptrdiff_t> waiting_;
  ModelList ready_;
  size_t next_ = 0;
  size_t unfinished_;
  bool stopped_ = false;
};

// Nothing makes such a model stale, as the clock or a file would.
void warn_of_chance(const Model& model, Report& report) {
  const QueryFacts& facts = model.facts;
  if (facts.untracked.empty() || model.header.refresh_always || facts.clock != ClockUse::None ||
      !facts.files.empty() || !facts.unversioned.empty())
    return;
  report.warn(
      std::format("{} uses {}, so each build gives other rows; add '-- refresh: always' to build "
                  "it on every refresh",
                  model.name(), join(facts.untracked)));
}

void note_build(const Built& built, ModelResult& result) {
  result.rows = built.rows;
  result.is_incremental = built.is_incremental;
  if (built.is_incremental) {
    result.reason += "; " + built.remark;
  } else if (!built.remark.empty()) {
    if (built.remark != result.reason) result.reason += "; in full, since " + built.remark;
    result.why_in_full = built.remark;
  }
}

void warn_of_full_builds(const std::vector<ModelResult>& results, Report& report) {
  std::map<std::string, Strings> models_by_cause;
  for (const ModelResult& result : results) {
    if (!result.why_in_full.empty())
      models_by_cause[result.why_in_full].push_back(result.model->name());
  }
  for (const auto& [cause, models] : models_by_cause)
    report.warn(std::format(
        "{} {} rebuilt in full: {}", join(models),
        models.size() == 1 ? "is incremental, and was" : "are incremental, and were", cause));
}

// Such a build mostly waits for its commits, so more of them can run than there are cores.
bool is_small(const Model& model, const BranchView& view) {
  int64_t bytes = 0;
  for (const Input& input : model.inputs) {
    const TableState state = view.stored(input.table);
    if (state.snapshot() != nullptr)
      bytes +=
          std::min(number_property(state.snapshot()->summary, "total-files-size", kSmallInputBytes),
                   kSmallInputBytes);
  }
  return !model.inputs.empty() && model.facts.untracked.empty() && bytes < kSmallInputBytes;
}

// One of a limited number of places, for as long as it exists.
class Place {
 public:
  explicit Place(std::counting_semaphore<>& places) : places_(places) { places_.acquire(); }
  Place(const Place&) = delete;
  Place& operator=(const Place&) = delete;
  ~Place() { places_.release(); }

 private:
  std::counting_semaphore<>& places_;
};

ModelResult pass_over(const Model& model, const Model& failed, Report& report) {
  ModelResult result{.model = &model,
                     .failed_ancestor = &failed,
                     .reason = std::format("it depends on {}, which failed", failed.name())};
  report.event("model.end", {{"model", model.name()},
                             {"kind", model.header.kind},
                             {"status", result.status()},
                             {"reason", result.reason}});
  return result;
}

ModelResult run_model(const Workspace& workspace, const BranchView& view, const Scope& scope,
                      const Model& model, const RunIdentity& run, SameRows& same_rows,
                      std::mutex& turns) {
  ModelResult result{.model = &model};
  Stopwatch stopwatch;
  Json fields = {{"model", model.name()}, {"kind", model.header.kind}};
  try {
    const Staleness staleness = check_staleness(workspace, view, model);
    const std::string forced = scope.forced.contains(&model) ? scope.forced.at(&model) : "";
    result.reason = staleness.stale() ? staleness.reason : forced;
    if (result.reason.empty()) result.reason = Staleness().reason;
    result.engine = engine_to_build(workspace, view, model);
    // To tell that a model is unaffected, this process reads its inputs.
    const auto unaffected =
        staleness.is_from_upstream() && forced.empty() && result.engine == EngineKind::DuckDb
            ? find_unaffected(workspace, view, model, same_rows)
            : std::nullopt;
    if (unaffected) {
      keep_build(workspace, view, model, run, unaffected->build);
      result.reason = unaffected->reason;
    } else if (staleness.stale() || !forced.empty()) {
      std::unique_lock turn(turns, std::defer_lock);
      if (abilities_of(result.engine).takes_turns) {
        turn.lock();
        stopwatch = {};  // The wait for other models is not this one's time.
      }
      result.ran = true;
      workspace.report.event("model.start", fields);
      warn_of_chance(model, workspace.report);
      const bool in_full = forced == kForced || !staleness.stale();
      note_build(build_model(workspace, view, model, run, in_full ? forced : ""), result);
    }
  } catch (const Error& error) {
    result.error = in_model(model, error);
  } catch (const std::exception& error) {
    result.error = Error(error.what()).at(model.query.origin);
  }
  fields.update({{"status", result.status()}, {"reason", result.reason}});
  if (result.ran || result.error) {
    result.duration_ms = stopwatch.elapsed_ms();
    fields.update({{"rows_written", result.rows},
                   {"mode", result.mode()},
                   {"engine", name_of(result.engine)},
                   {"duration_ms", result.duration_ms},
                   {"error", result.error ? Json(result.error->what()) : Json()}});
  }
  workspace.report.event("model.end", fields);
  return result;
}

}  // namespace

std::vector<ModelResult> execute(const Workspace& workspace, const BranchView& view,
                                 const Scope& scope, const RunIdentity& run) {
  Schedule schedule(scope.models);
  SameRows same_rows(workspace.engine, workspace.warehouse.storage);
  std::mutex turns;
  std::vector<ModelResult> results(scope.models.size());
  std::map<const Model*, ModelResult*> result_of;
  for (const auto& [model, result] : std::views::zip(scope.models, results))
    result_of[model] = &result;
  const auto failed_ancestor = [&](const Model& model) -> const Model* {
    for (const Model* parent : model.parents) {
      const ModelResult* above = result_of.contains(parent) ? result_of.at(parent) : nullptr;
      if (above != nullptr && (above->error || above->failed_ancestor != nullptr))
        return above->error ? parent : above->failed_ancestor;
    }
    return nullptr;
  };
  const size_t limit = workspace.settings.parallel_models;
  std::counting_semaphore<> places(static_cast<ptrdiff_t>(limit));
  const size_t workers =
      std::min(limit == 1 ? 1 : limit * kSmallBuildsPerPlace, scope.models.size());
  parallel_for(
      workers,
      [&](size_t /*worker*/) {
        while (const Model* model = schedule.take()) {
          ModelResult& result = *result_of.at(model);
          const Model* failed = failed_ancestor(*model);
          std::optional<Place> place;
          if (failed == nullptr && !is_small(*model, view)) place.emplace(places);
          if (schedule.has_stopped()) return;
          result = failed != nullptr
                       ? pass_over(*model, *failed, workspace.report)
                       : run_model(workspace, view, scope, *model, run, same_rows, turns);
          schedule.finish(model, !result.error || (scope.keep_going &&
                                                   result.error->code() != Exit::Interrupted));
        }
      },
      workers);
  std::erase_if(results, [](const ModelResult& result) { return result.model == nullptr; });
  warn_of_full_builds(results, workspace.report);
  return results;
}

}  // namespace reble
