#include "build/executor.h"

#include <condition_variable>
#include <format>
#include <semaphore>

#include "base/threads.h"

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

void warn_of_full_builds(const std::vector<ModelResult>& results, Report& report) {
  std::map<std::string, Strings> models_by_cause;
  for (const ModelResult& result : results) {
    const std::optional<Reason>& why = result.plan.why_in_full;
    if (!why || result.error || why->cause == Cause::TurnedOff) continue;
    const Model& model = *result.model;
    if (model.kind == ModelKind::Incremental || model.incremental == IncrementUse::Always) {
      models_by_cause[why->words()].push_back(model.name);
    } else if (why->cause == Cause::RowsMissing || why->cause == Cause::ValueFailed) {
      report.warn(std::format("{} was rebuilt in full: {}", model.name, why->words()));
    }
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

}  // namespace

Demand BuildOrder::demand_of(const Model& model) const {
  Demand own = demand;
  if (const auto found = insisted_on.find(&model); found != insisted_on.end())
    own.insists = found->second;
  if (descriptions.contains(&model)) own.descriptions = descriptions.at(&model);
  own.only_describes = only_described.contains(&model);
  return own;
}

std::vector<ModelResult> execute(const BuildSite& site, const BranchView& view,
                                 const BuildOrder& order, const RunIdentity& run, size_t parallel) {
  Schedule schedule(order.models);
  ModelBuilder builder(site, view, run);
  std::vector<ModelResult> results(order.models.size());
  std::map<const Model*, ModelResult*> result_of;
  for (const auto& [model, result] : std::views::zip(order.models, results))
    result_of[model] = &result;
  const auto failed_ancestor = [&](const Model& model) -> const Model* {
    for (const Model* parent : model.parents) {
      const ModelResult* above = result_of.contains(parent) ? result_of.at(parent) : nullptr;
      if (above != nullptr && (above->error || above->failed_ancestor != nullptr))
        return above->error ? parent : above->failed_ancestor;
    }
    return nullptr;
  };
  std::counting_semaphore<> places(static_cast<ptrdiff_t>(parallel));
  const size_t workers =
      std::min(parallel == 1 ? 1 : parallel * kSmallBuildsPerPlace, order.models.size());
  parallel_for(
      workers,
      [&](size_t /*worker*/) {
        while (const Model* model = schedule.take()) {
          ModelResult& result = *result_of.at(model);
          const Model* failed = failed_ancestor(*model);
          std::optional<Place> place;
          if (failed == nullptr && !is_small(*model, view)) place.emplace(places);
          if (schedule.has_stopped()) return;
          result = failed != nullptr ? builder.pass_over(*model, *failed)
                                     : builder.build(*model, order.demand_of(*model));
          schedule.finish(model, !result.error || (order.keep_going &&
                                                   result.error->code() != Exit::Interrupted));
        }
      },
      workers);
  std::erase_if(results, [](const ModelResult& result) { return result.model == nullptr; });
  warn_of_full_builds(results, site.report);
  return results;
}

}  // namespace reble
