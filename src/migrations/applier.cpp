#include "migrations/applier.h"

#include <format>

#include "base/ids.h"
#include "base/threads.h"
#include "migrations/table_moves.h"
#include "migrations/undo.h"

namespace reble {
namespace {

constexpr int kMaxDrafts = 8;

// A table that an earlier run committed keeps the record from then, which has its real ids.
Json undo_records(Draft& draft, const Json& earlier) {
  Json records = Json::array();
  for (DraftTable& table : draft.tables()) {
    const Json record = undo_record(table);
    if (record.is_null()) continue;
    const auto stored = std::ranges::find_if(earlier, [&](const Json& other) {
      return other.at("from") == record.at("from") && other.at("to") == record.at("to");
    });
    records.push_back(table.is_committed && stored != earlier.end() ? *stored : record);
  }
  return records;
}

// An edit to the statements of a table that is done would be recorded, and never take effect.
void check_edit(const OpenAttempt& open, const AttemptProgress& progress, Draft& draft) {
  const auto tables = tables_before(draft);
  for (const OpenAttempt::Table& old : open.tables) {
    if (!progress.done.contains(old.name) && !progress.created.contains(old.name)) continue;
    const auto now = std::ranges::find(tables, old.name, &OpenAttempt::Table::name);
    if (now != tables.end() && now->digest == old.digest) continue;
    const std::string problem =
        std::format("table {} was changed before the file was edited, and is not changed again",
                    old.name.text());
    if (open.upgrade)
      throw Error(problem, "restore its statements, and put the correction in a new revision");
    draft.report().warn(problem);
  }
}

}  // namespace

Applier::Applier(const Migrator& migrator, History& history)
    : migrator_(migrator),
      history_(history),
      lease_(migrator.warehouse, migrator.settings.meta_space, migrator.lease_names(),
             migrator.user, migrator.lease, migrator.report) {}

Records Applier::records() {
  Records records = Records::load(migrator_, history_);
  expected_ = last_written_ = records.rows;
  return records;
}

StepwiseCommit Applier::stepwise(const OpenAttempt& open) {
  return {marker_of(open, migrator_.space), [this](Transaction& transaction) {
            const StateTable state =
                StateTable::load(migrator_.warehouse.catalog, migrator_.settings.meta_space);
            lease_.check(state);
            state.assert_unchanged(transaction);
          }};
}

void Applier::edit(const Edit& change) {
  commit_with_retry(migrator_.warehouse, [&](Transaction& transaction) {
    Records records = Records::load(migrator_, history_);
    lease_.check(records.ledger.state());
    // Without transactions, our own rows may have landed in a try that then met a conflict.
    if (records.rows != expected_ && records.rows != last_written_) {
      throw Error(std::format("another tool changed the migration history of {} during this run",
                              migrator_.space),
                  "look at the status, then run again")
          .as(kConcurrentError);
    }
    change(transaction, records);
    last_written_ = records.rows;
    records.ledger.state().save(transaction);
  });
  expected_ = last_written_;
}

void Applier::write_rows(Transaction& transaction, Records& records,
                         const std::vector<HistoryRow>& rows) {
  history_.write(transaction, records.history_table, rows);
  for (const HistoryRow& row : rows) records.rows[row.version] = row;
}

void Applier::record_success(Transaction& transaction, Records& records, const Step& step,
                             const OpenAttempt& open) {
  write_rows(transaction, records,
             {{open.version, migrator_.space, step.revision.description, open.applied_at,
               open.upgrade ? kApplied : kRolledBack}});
  close_in(records, open);
}

void Applier::close_in(Records& records, const OpenAttempt& attempt) const {
  const int attempts = records.ledger.record(records.rows, attempt.version).attempts;
  RevisionRecord record{attempt.applied_at, attempt.checksum, migrator_.user,
                        attempts + (attempt.upgrade ? 1 : 0)};
  if (attempt.upgrade) record.undo = attempt.undo;
  records.ledger.put(attempt.version, record);
  records.ledger.put_shapes(attempt.shapes, records.rows);
  records.ledger.close();
}

void Applier::close(const OpenAttempt& attempt) {
  edit([&](Transaction& /*transaction*/, Records& records) { close_in(records, attempt); });
}

// Reported as a failure, a rollback that did land would be run again, and undo one revision more.
bool Applier::succeeded_anyway(const OpenAttempt& open) {
  const Uninterruptible finishing;
  try {
    const Records found = Records::load(migrator_, history_);
    if (!found.has_row_of(open) || found.rows != last_written_) return false;
    expected_ = last_written_;
    if (found.ledger.open_attempt()) close(open);
    return true;
  } catch (const Error&) {
    return false;
  }
}

void Applier::record_failure(const Step& step, const OpenAttempt& open, const Error& error) {
  const bool is_its_fault = error.code() != Exit::Interrupted && error.type() != kConcurrentError;
  // Left open, a live attempt that was interrupted or ran to its end is not run again unasked.
  const bool stays_open = error.code() == Exit::Interrupted || !open.applied_at.empty();
  if (open.live ? stays_open : !step.upgrade || !is_its_fault) return;
  const Uninterruptible cleaning_up;
  try {
    edit([&](Transaction& transaction, Records& records) {
      if (records.is_applied(open.version) == open.upgrade) return;
      RevisionRecord record = step.record;
      record.partial |= open.live;
      if (step.upgrade) {
        record.applied_at = iso_time(migrator_.warehouse.clock());
        record.author = migrator_.user;
        ++record.attempts;
        const std::string text = std::format(
            "{}: {}", error.type().empty() ? "RuntimeError" : error.type(), error.what());
        write_rows(transaction, records,
                   {{open.version, migrator_.space, step.revision.description, record.applied_at,
                     kFailed, history_error(text)}});
      }
      records.ledger.put(open.version, record);
      if (open.live) records.ledger.close();
    });
  } catch (const Error& second) {
    migrator_.report.warn(
        std::format("the failure of {} could not be recorded: {}", open.version, second.what()));
  }
}

LiveAccess Applier::live_access(OpenAttempt& open, StepResult& result) {
  return {
      [&] {
        open.live = true;
        open.undo = Json::array();
        open.shapes.clear();
        edit([&](Transaction& /*transaction*/, Records& records) { records.ledger.open(open); });
      },
      [&](Draft& draft) {
        result.tables.append_range(describe_changes(draft));
        for (const Json& record : undo_records(draft, {})) open.undo.push_back(record);
        open.id = random_hex(12);
        commit_in_steps(draft, stepwise(open));
        draft.clear();
      }};
}

void Applier::commit(const Step& step, OpenAttempt& open, Draft& draft,
                     const AttemptProgress& progress) {
  StepwiseCommit how = stepwise(open);
  how.written_since = progress.written_since;
  how.accept_missed_rows = step.accept_missed_rows;
  std::vector<DraftTable*> tables;
  for (DraftTable& table : draft.tables()) {
    table.is_committed = table.before()
                             ? progress.done.contains(table.before()->name)
                             : progress.created.contains(table.name()) ||
                                   progress.created.contains(name_to_commit(draft, table));
    if (!table.dropped()) tables.push_back(&table);
  }
  check_steps(draft, how);
  open.undo = undo_records(draft, open.undo);
  open.shapes = carried_forward(Records::load(migrator_, history_).ledger.shapes(expected_), draft);
  if (migrator_.warehouse.catalog.is_exact() && table_moves(draft).empty() && !progress.any) {
    keeping_files(tables, [&] {
      edit([&](Transaction& transaction, Records& records) {
        add_changes(transaction, draft, how.marker);
        record_success(transaction, records, step, open);
      });
    });
    return;
  }
  open.tables = tables_before(draft);
  open.snapshot_ids = draft.snapshot_ids;
  edit([&](Transaction& /*transaction*/, Records& records) { records.ledger.open(open); });
  // From here an interrupt would only leave work for the next run.
  const Uninterruptible finishing;
  commit_in_steps(draft, how);
  edit([&](Transaction& transaction, Records& records) {
    record_success(transaction, records, step, open);
  });
}

StepResult Applier::attempt(const Step& step, OpenAttempt& open) {
  StepResult result{step.revision.version, step.revision.description};
  const AttemptProgress progress =
      progress_of(migrator_.warehouse, open, marker_of(open, migrator_.space));
  Draft draft(migrator_.warehouse, migrator_.engine, migrator_.report, options_for(migrator_, step),
              progress.overlay);
  const bool is_edited = open.checksum != step.revision.checksum;
  if (!is_edited) draft.committed_snapshots = progress.snapshots;
  open.applied_at.clear();
  const LiveAccess live = live_access(open, result);
  draft_step(migrator_, step, draft, &live);
  if (is_edited) {
    check_edit(open, progress, draft);
    open.snapshot_ids.clear();
  }
  open.checksum = step.revision.checksum;
  open.applied_at = iso_time(migrator_.warehouse.clock());
  result.atomic = !open.live;
  try {
    if (open.live) {
      edit([&](Transaction& /*transaction*/, Records& records) { records.ledger.open(open); });
      edit([&](Transaction& transaction, Records& records) {
        record_success(transaction, records, step, open);
      });
    } else {
      result.tables = describe_changes(draft);
      commit(step, open, draft, progress);
    }
  } catch (const Error&) {
    if (!succeeded_anyway(open)) throw;
  }
  return result;
}

StepResult Applier::run(const Step& step) {
  // An earlier attempt keeps its id, so that a commit of its that lands late is still recognised.
  const auto earlier = Records::load(migrator_, history_).ledger.open_attempt();
  const bool resumes = earlier && !earlier->live && earlier->version == step.revision.version &&
                       earlier->upgrade == step.upgrade;
  OpenAttempt open =
      resumes ? *earlier : OpenAttempt{step.revision.version, step.upgrade, random_hex(12)};
  for (int drafts = 1;; ++drafts) {
    try {
      StepResult result = attempt(step, open);
      LiveAccess after_history = live_access(open, result);
      after_history.begin = [] {};
      run_post_hook(migrator_, step, after_history);
      return result;
    } catch (const Outdated&) {
      if (drafts == kMaxDrafts) throw;
    } catch (const UnknownOutcome&) {
      throw;
    } catch (const Error& error) {
      record_failure(step, open, error);
      if (open.live)
        migrator_.report.warn(
            std::format("{} uses PyIceberg directly, so what it did before it failed stays done",
                        open.version));
      throw;
    }
  }
}

void Applier::stamp(const std::vector<Step>& steps) {
  const std::string now = iso_time(migrator_.warehouse.clock());
  edit([&](Transaction& transaction, Records& records) {
    std::vector<HistoryRow> rows;
    for (const Step& step : steps) {
      const Revision& revision = step.revision;
      rows.push_back({revision.version, migrator_.space, revision.description, now, kApplied});
      records.ledger.put(revision.version,
                         {now, revision.checksum, migrator_.user, step.record.attempts});
    }
    write_rows(transaction, records, rows);
    records.ledger.close();
  });
}

void Applier::accept_edits(const std::vector<Revision>& revisions) {
  edit([&](Transaction& /*transaction*/, Records& records) {
    for (const Revision& revision : revisions) {
      RevisionRecord record = records.ledger.record(records.rows, revision.version);
      if (record.checksum.empty() || !records.is_applied(revision.version)) continue;
      record.checksum = revision.checksum;
      records.ledger.put(revision.version, record);
    }
  });
}

}  // namespace reble
