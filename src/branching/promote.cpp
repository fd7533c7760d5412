#include "branching/promote.h"

#include <format>

#include "base/ids.h"
#include "base/threads.h"
#include "branching/anchors.h"
#include "branching/claim.h"
#include "branching/executor.h"
#include "publish/journal.h"
#include "publish/provenance.h"
#include "publish/refs.h"

namespace reble {
namespace {

void rebuild(const Workspace& workspace, const BranchView& view, const Review& review,
             const RunIdentity& run) {
  // Main may have moved once more between the review and the new pins.
  refuse_superseded(workspace, view, review.models);
  for (const ModelResult& result : execute(workspace, view, {.models = review.models}, run)) {
    if (!result.error) continue;
    if (result.error->code() == Exit::Interrupted) throw Error(*result.error);
    throw Error(Exit::Blocked,
                std::format("the rebuild on the new {} failed: {}", view.record().base_ref,
                            result.error->what()),
                "nothing was published; mend the model, then run and promote again");
  }
}

void diff_afresh(const Workspace& workspace, const BranchView& view, const Review& review,
                 Promotion& promotion) {
  for (const Model* model : review.models) {
    if (!view.has_built(model->table)) continue;
    try {
      promotion.diffs.push_back(diff_branch_table(
          workspace, view, model->table, {.sample_limit = workspace.settings.max_rows_dumped}));
    } catch (const Error& error) {
      if (error.code() != Exit::Failure) throw;
      promotion.failed_diffs[model->table] = error.what();
      workspace.report.warn(std::format("no fresh diff of {}: {}", model->name(), error.what()));
    }
  }
}

Error refusal(const std::string& what) {
  return {Exit::Blocked, what, "nothing was published; look at reble status, then promote again"};
}

// Checks that the branch is still what was reviewed, and gives an entry for each table to publish.
std::vector<JournalEntry> entries_to_publish(const Workspace& workspace, const BranchView& view,
                                             const BranchView& reviewed, const Review& review) {
  const BranchRecord& record = view.record();
  std::vector<JournalEntry> entries;
  for (const Model* model : review.models) {
    const TableName& name = model->table;
    const TableState built = view.read(name);
    if (built.snapshot_id != reviewed.read(name).snapshot_id)
      throw refusal(std::format("{} was written on the branch during the promote", name.text()));
    if (base_token(view.base(name)) != view.anchor_token(name))
      throw refusal(
          std::format("drift: {} changed on {} during the promote", name.text(), record.base_ref));
    if (const Staleness staleness = check_staleness(*model, view, workspace.git); staleness.stale())
      throw refusal(
          std::format("{} went stale during the promote ({})", model->name(), staleness.reason));
    if (!view.has_built(name)) continue;
    // For a table that another tool built, git knows which SQL this replaces.
    auto promoted = provenance_of(view.base(name));
    if (!promoted) promoted = last_promoted(built.table->metadata, record.base_ref);
    entries.push_back(journal_entry(
        view, name,
        promoted ? std::optional(promoted->version) : workspace.git.version_before(*model)));
  }
  return entries;
}

JournalOutcome publish(const Workspace& workspace, const BranchView& reviewed, const Review& review,
                       const Lease& lease) {
  const Warehouse& warehouse = workspace.warehouse;
  JournalOutcome outcome;
  BranchRecord record;
  commit_with_retry(warehouse, [&](Transaction& transaction) {
    CatalogView catalog = workspace.look();
    State state = catalog.state();
    lease.check(state.table());
    record = state.still_same(reviewed.record());
    const BranchView view(catalog, record);
    const std::vector<JournalEntry> entries = entries_to_publish(workspace, view, reviewed, review);
    if (!warehouse.catalog.is_exact()) extend_journal(catalog, record, entries);
    if (record.journal.is_open()) {
      state.put(record);
      state.save(transaction);
      return;
    }
    for (const JournalEntry& entry : entries)
      outcome.heads[entry.table] = publish_entry(transaction, warehouse.storage, view, entry);
    state = state.with_current_leases(warehouse.catalog);
    lease.check(state.table());
    close_promoted(transaction, warehouse.catalog, catalog, state, record, entries);
  });
  if (!record.journal.is_open()) return outcome;
  // From here an interrupt would only leave main half published.
  const Uninterruptible finishing;
  return finish_journal(warehouse, workspace.settings.space, record, lease);
}

// The models that read what was published and were not rebuilt with it.
Strings find_left_stale(const Project& project, const std::vector<Promotion::Entry>& tables) {
  std::set<TableName> promoted;
  for (const Promotion::Entry& entry : tables) {
    if (entry.status.starts_with("promoted")) promoted.insert(entry.table);
  }
  ModelList stale;
  for (const Model* model : project.models()) {
    const auto moved = [&](const Model* parent) {
      return promoted.contains(parent->table) || std::ranges::contains(stale, parent);
    };
    if (!promoted.contains(model->table) && std::ranges::any_of(model->parents, moved))
      stale.push_back(model);
  }
  return names_of(stale);
}

class Promoter {
 public:
  Promoter(const Workspace& workspace, const PromoteOptions& options, const Lease& lease)
      : workspace_(workspace), options_(options), lease_(lease) {}

  Promotion promote(const BranchRecord& known) {
    BranchRecord record = workspace_.load_state().still_open(known);
    if (record.journal.is_aborting)
      abort_journal(workspace_.warehouse, workspace_.settings.space, record, lease_);
    if (record.journal.is_open() && !record.journal.is_aborting) {
      resumed_ = published_tables(workspace_.warehouse.catalog, record);
      outcome_ = finish_journal(workspace_.warehouse, workspace_.settings.space, record, lease_);
      if (outcome_.obstacle.empty()) return finish({});
    }
    finish_other_promotes(workspace_, record, lease_);
    // A table that moves once others are published is rebuilt, since main must not stay half done.
    for (int round = 1;; ++round) {
      const Review review = build_and_publish(record);
      if (outcome_.obstacle.empty()) return finish(review);
      if (outcome_.heads.empty()) throw refusal(outcome_.obstacle);
      if (round == kMaxRounds)
        throw Error(Exit::Blocked, outcome_.obstacle,
                    "stop whatever writes to it, then promote again");
    }
  }

 private:
  static constexpr int kMaxRounds = 3;

  Review build_and_publish(const BranchRecord& record) {
    CatalogView catalog = workspace_.look();
    const BranchView view(catalog, catalog.state().still_open(record));
    Review review = review_for_promote(workspace_, view, options_);
    const RunIdentity run{random_hex(12), options_.changeset, &lease_};
    if (!review.needs_rebuild) {
      publish_and_note(view, review);
      return review;
    }
    const BranchRecord repinned = repin(workspace_, view.record(), run.run_id);
    CatalogView new_catalog = workspace_.look();
    const BranchView new_view(new_catalog, repinned);
    rebuild(workspace_, new_view, review, run);
    if (!options_.just_built) diff_afresh(workspace_, new_view, review, promotion_);
    publish_and_note(new_view, review);
    return review;
  }

  void publish_and_note(const BranchView& view, const Review& review) {
    for (const Model* model : review.models)
      base_heads_[model->table] = view.base(model->table).snapshot_id;
    outcome_ = publish(workspace_, view, review, lease_);
  }

  Promotion finish(const Review& review) {
    const auto add_published = [&](const TableName& table, SnapshotId head) {
      promotion_.tables.push_back(
          {table, std::ranges::contains(resumed_, table) ? "promoted (resumed)" : "promoted",
           head});
    };
    for (const Model* model : review.models) {
      if (const auto published = outcome_.heads.extract(model->table)) {
        add_published(model->table, published.mapped());
      } else {
        promotion_.tables.push_back({model->table, "up-to-date", base_heads_.at(model->table)});
      }
    }
    for (const auto& [table, head] : outcome_.heads) add_published(table, head);
    for (const Model* model : review.left_out)
      promotion_.tables.push_back({model->table, "skipped", std::nullopt, "left stale by --depth"});
    promotion_.left_stale = find_left_stale(workspace_.project(), promotion_.tables);
    if (!promotion_.left_stale.empty())
      workspace_.report.warn("left stale until the next reble run --refresh: " +
                             join(promotion_.left_stale));
    return std::move(promotion_);
  }

  const Workspace& workspace_;
  const PromoteOptions& options_;
  const Lease& lease_;
  std::vector<TableName> resumed_;
  std::map<TableName, SnapshotId> base_heads_;
  JournalOutcome outcome_;
  Promotion promotion_;
};

// What a failure must add where it came after the journal was stored.
std::string unfinished_hint(const Workspace& workspace, const BranchRecord& known) {
  const std::string ways_out = std::format(
      "reble promote --branch {} finishes it, and with --abort takes it back", known.name);
  try {
    const Uninterruptible reporting;
    const State state = workspace.load_state();
    const BranchRecord* record = state.find(known.name);
    if (record == nullptr || !record->journal.is_open()) return {};
    return std::format("{} of {} are published so far; {}",
                       published_tables(workspace.warehouse.catalog, *record).size(),
                       counted(record->journal.table_count(), "table"), ways_out);
  } catch (const Error&) {
    return "some tables may be published; " + ways_out;
  }
}

}  // namespace

Review review_for_promote(const Workspace& workspace, const BranchView& view,
                          const PromoteOptions& options) {
  Review review = review_branch(workspace, view);
  const Strings drifted = review.drifted(options.just_built);
  review.needs_rebuild |= !drifted.empty();
  if (review.needs_rebuild && options.fast_forward_only) {
    throw Error(Exit::Blocked,
                drifted.empty() ? "drift: an earlier promote moved the pins and did not finish"
                                : std::format("drift: {} changed on {} since the branch was built",
                                              join(drifted), view.record().base_ref),
                "without --ff-only, promote rebuilds on the new data and diffs again");
  }
  if (!options.just_built || review.needs_rebuild) warn_before_promote(workspace, view, review);
  return review;
}

Promotion promote(const Workspace& workspace, const BranchRecord& record,
                  const PromoteOptions& options) {
  const Strings names = promote_lease_names(record);
  // One that is refused writes nothing, not even a lease; unless a rival's work may be the reason.
  if (!options.just_built && !record.journal.is_open()) {
    CatalogView catalog = workspace.look();
    const BranchRecord* now = catalog.state().find(record.name);
    if (now != nullptr && *now == record && !Lease::is_taken(catalog.state().table(), names))
      review_for_promote(workspace, BranchView(catalog, record), options);
  }
  const auto lease = take_lease(workspace, names);
  if (const State state = workspace.load_state();
      state.find(record.name) == nullptr && state.was_promoted({}, record.name))
    return {};
  try {
    return Promoter(workspace, options, *lease).promote(record);
  } catch (const Error& error) {
    const std::string hint =
        workspace.warehouse.catalog.is_exact() ? "" : unfinished_hint(workspace, record);
    if (hint.empty()) throw;
    throw Error(error.code(), error.what(), hint);
  }
}

Promotion abort_promote(const Workspace& workspace, const BranchRecord& record) {
  if (!record.journal.is_open()) {
    workspace.report.warn(std::format("no promote of {} is under way", record.name));
    return {};
  }
  const auto lease = take_lease(workspace, promote_lease_names(record));
  const BranchRecord now = workspace.load_state().still_open(record);
  // Its refs go only after the last table, and without them the branch could not be promoted again.
  if (now.journal.is_open() && !now.journal.is_aborting &&
      published_tables(workspace.warehouse.catalog, now).size() == now.journal.table_count())
    workspace.report.warn("every table was published, so the branch may need another run");
  const AbortOutcome outcome =
      abort_journal(workspace.warehouse, workspace.settings.space, now, *lease);
  Promotion promotion;
  for (const TableName& table : outcome.restored) promotion.tables.push_back({table, "restored"});
  for (const TableName& table : outcome.kept) {
    promotion.tables.push_back(
        {table, "kept", std::nullopt, "it was written to since it was published"});
    workspace.report.warn(
        std::format("{} stays published, since it was written to afterwards", table.text()));
  }
  return promotion;
}

}  // namespace reble
