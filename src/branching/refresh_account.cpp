#include "branching/refresh_account.h"

#include <cctype>
#include <format>

#include "base/threads.h"
#include "branching/blame.h"
#include "branching/health.h"
#include "build/binding.h"
#include "project/view_versions.h"
#include "publish/refresh_failure.h"

namespace reble {
namespace {

// The message's first line without what may be a value or a secret: anything quoted, and addresses.
// Double quotes may be kept, where they can only hold names.
std::string fit_to_store(std::string_view message, bool keeps_double_quotes = false) {
  std::string line(message.substr(0, message.find('\n')));
  // A value may itself have quotes and line breaks, so all from the first quote on is left out.
  for (size_t at = 0; at < line.size(); ++at) {
    const bool is_apostrophe =
        at > 0 && std::isalnum(static_cast<unsigned char>(line[at - 1])) != 0;
    if ((line[at] == '\'' && !is_apostrophe) || (line[at] == '"' && !keeps_double_quotes)) {
      line.replace(at, std::string::npos, "…");
      break;
    }
  }
  Strings words = split(line, ' ');
  for (std::string& word : words) {
    if (word.contains("://")) word = "…";
  }
  return join(words, " ");
}

// An engine's message can be made of a row's values alone, so only words of our own are kept.
std::string kind_of_failure(const std::string& message) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 11> kKinds{
      {{"duplicate key", "its key is not unique"},
       {"could not convert", "a value could not be converted"},
       {"can't be cast", "a value could not be converted"},
       {"could not parse", "a value could not be converted"},
       {"invalid date", "a value could not be converted"},
       {"overflow", "a value was out of range"},
       {"out of range", "a value was out of range"},
       {"more than one row", "a subquery gave more than one row"},
       {"no files found", "a file was not found"},
       {"failed to allocate", "it ran out of memory"},
       {"no space left", "the disk was full"}}};
  const std::string text = lower(message);
  for (const auto& [sign, words] : kKinds) {
    if (text.contains(sign)) return std::string(words);
  }
  return "its build failed; the run's output has the message, which may quote rows";
}

// What goes wrong on empty tables cannot quote a row.
std::string why_build_failed(const Workspace& workspace, const Fault& fault,
                             const BranchView& base) {
  const Model& model = *fault.model;
  if (std::ranges::all_of(model.facts.files, is_view_mark) && model.facts.unversioned.empty()) {
    Report unheard;
    const BuildSite quiet{workspace.warehouse, workspace.engine, workspace.sources, unheard};
    // With its parents, whose new columns may be the cause.
    ModelList models = workspace.project().models();
    std::erase_if(models, [&](const Model* other) {
      return other != &model && !std::ranges::contains(model.parents, other);
    });
    for (const BindFailure& failure : bind_models(quiet, base, models)) {
      if (failure.model == &model && failed_build(model, failure.error).reason == fault.reason)
        return fit_to_store(fault.reason, !lower(fault.reason).contains("convert"));
    }
  }
  return std::format("{}: {}", model.query.origin, kind_of_failure(fault.reason));
}

RefreshFailure failure_in(const Workspace& workspace, const std::string& base,
                          const RunOutcome& outcome) {
  if (outcome.errors.empty()) return {};
  RefreshFailure failure;
  CatalogView catalog = workspace.look();
  const BranchView view(catalog, {.name = base, .base_ref = base});
  for (const Fault& fault : outcome.faults) {
    failure.models.push_back({fault.model->table, fault.cause == Fault::Cause::Build
                                                      ? why_build_failed(workspace, fault, view)
                                                      : fit_to_store(fault.reason, true)});
  }
  // Where their inputs are unchanged, the refresh would have had nothing to do for them.
  if (!outcome.scope.left_out.empty()) {
    for (const Lag& lag : models_behind(workspace, view)) {
      if (std::ranges::contains(outcome.scope.left_out, lag.model))
        failure.models.push_back(
            {lag.model->table, "it was left out, since the job's checkout has other SQL for it"});
    }
  }
  if (std::ranges::contains(outcome.errors, Exit::Interrupted, &Error::code)) {
    failure.reason = "it was interrupted";
  } else if (outcome.faults.empty() &&
             outcome.errors.size() > (outcome.scope.left_out.empty() ? 0U : 1U)) {
    const auto check = std::ranges::find_if(outcome.checks, &CheckResult::blocks);
    failure.reason = check != outcome.checks.end() ? fit_to_store(reason_of(*check), true)
                                                   : fit_to_store(outcome.errors.front().what());
  }
  return failure;
}

// `untried` tells the models of an earlier failure about which this refresh has shown nothing.
void store_account(const Workspace& workspace, const std::string& base, const RefreshFailure& found,
                   const std::function<bool(const TableName&)>& untried) {
  const bool has_failed = !found.reason.empty() || !found.models.empty();
  const int64_t now_ms = workspace.warehouse.clock();
  commit_with_retry(workspace.warehouse, [&](Transaction& transaction) {
    StateTable state = StateTable::load(workspace.warehouse.catalog, workspace.settings.space);
    const Properties before = state.values();
    const auto earlier = refresh_failure(state, base);
    RefreshFailure failure = earlier.value_or(RefreshFailure{.since_ms = now_ms, .attempts = 0});
    const size_t mended = std::erase_if(failure.models, [&](const RefreshFailure::Entry& entry) {
      return !untried(entry.table) ||
             std::ranges::contains(found.models, entry.table, &RefreshFailure::Entry::table);
    });
    if (mended > 0) failure.more_models = 0;
    failure.models.insert_range(failure.models.begin(), found.models);
    failure.reason = found.reason;
    // Where the answer to this very commit was lost, the attempt is counted already.
    if (has_failed && failure.at_ms != now_ms) ++failure.attempts;
    if (has_failed) {
      failure.at_ms = now_ms;
      failure.author = workspace.actor.author;
    }
    set_refresh_failure(state, base, failure);
    if (state.values() != before) state.save(transaction);
  });
}

void try_to_account(const Workspace& workspace, const std::function<void()>& work) {
  const Uninterruptible also_after_an_interrupt;
  try {
    work();
  } catch (const Error& error) {
    workspace.report.warn(
        std::format("status will not know how this refresh ended: {}", error.what()));
  }
}

}  // namespace

void account_for_refresh(const Workspace& workspace, const std::string& base,
                         const RunOutcome& outcome) {
  try_to_account(workspace, [&] {
    const std::set<TableName> scope = outcome.scope.tables();
    store_account(
        workspace, base, failure_in(workspace, base, outcome), [&](const TableName& table) {
          const Model* model = workspace.project().find(table);
          // One that is published has left the record already.
          return std::ranges::contains(outcome.scope.stale_by_depth, model) ||
                 (!outcome.promotion && !outcome.errors.empty() && scope.contains(table) &&
                  !std::ranges::contains(outcome.results, model, &ModelResult::model));
        });
  });
}

void account_for_refresh(const Workspace& workspace, const std::string& base, const Error& error) {
  // The refresh that holds the lease gives the account.
  if (error.type() == kConcurrentError) return;
  const std::string reason =
      error.code() == Exit::Interrupted ? "it was interrupted" : fit_to_store(error.what());
  try_to_account(workspace, [&] {
    store_account(workspace, base, {.reason = reason}, [](const TableName&) { return true; });
  });
}

}  // namespace reble
