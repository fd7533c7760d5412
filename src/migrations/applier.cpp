#include "migrations/applier.h"

#include <format>

#include "base/ids.h"
#include "base/threads.h"
#include "migrations/undo.h"

namespace reble {
namespace {

constexpr int kMaxDrafts = 8;

// Only what the revision changed is taken over, so that earlier drift stays drift.
void carry_shapes_forward(std::map<TableName, Shape>& shapes, Draft& draft) {
  std::map<TableName, Shape> changed;
  for (DraftTable& table : draft.tables()) {
    if (describe_changes(table).empty()) continue;
    const Shape before = table.before() ? shape_of(table.before()->metadata) : Shape();
    Shape shape = before;
    std::erase_if(shape, [](const auto& entry) { return entry.first.starts_with("property "); });
    if (auto known = shapes.extract(table.before() ? table.before()->name : TableName()))
      shape = known.mapped();
    if (table.dropped()) continue;
    const Shape after = shape_of(table.settled()->metadata);
    std::erase_if(shape, [&](const auto& entry) {
      return before.contains(entry.first) && !after.contains(entry.first);
    });
    for (const auto& [key, value] : after) {
      if (!before.contains(key) || before.at(key) != value) shape[key] = value;
    }
    changed[table.name()] = shape;
  }
  changed.merge(shapes);
  shapes = std::move(changed);
}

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

}  // namespace

Applier::Applier(const Migrator& migrator, History& history)
    : migrator_(migrator),
      history_(history),
      lease_(migrator.warehouse, migrator.settings.meta_space, {"migrations of " + migrator.space},
             migrator.user, migrator.lease, migrator.report) {}

Records Applier::records() {
  Records records = Records::load(migrator_, history_);
  expected_ = last_written_ = records.rows;
  return records;
}

void Applier::check_lease() {
  lease_.check(StateTable::load(migrator_.warehouse.catalog, migrator_.settings.meta_space));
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
                             const OpenAttempt& open, Draft* draft) {
  std::map<TableName, Shape> shapes;
  if (draft != nullptr) carry_shapes_forward(shapes = records.ledger.shapes(expected_), *draft);
  write_rows(transaction, records,
             {{open.version, migrator_.space, step.revision.description, open.applied_at,
               open.upgrade ? kApplied : kRolledBack}});
  RevisionRecord record{open.applied_at, open.checksum, migrator_.user,
                        step.record.attempts + (open.upgrade ? 1 : 0)};
  if (open.upgrade) record.undo = open.undo;
  records.ledger.put(open.version, record);
  records.ledger.put_shapes(shapes, records.rows);
  records.ledger.close();
}

void Applier::close(const OpenAttempt& attempt) {
  edit([&](Transaction& /*transaction*/, Records& records) {
    const int attempts = records.ledger.record(records.rows, attempt.version).attempts;
    RevisionRecord record{attempt.applied_at, attempt.checksum, migrator_.user,
                          attempts + (attempt.upgrade ? 1 : 0)};
    if (attempt.upgrade) record.undo = attempt.undo;
    records.ledger.put(attempt.version, record);
    records.ledger.close();
  });
}

void Applier::record_failure(const Step& step, const OpenAttempt& open, const Error& error) {
  const bool is_its_fault = error.code() != Exit::Interrupted && error.type() != kConcurrentError;
  if (!open.live && !(step.upgrade && is_its_fault)) return;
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
        edit([&](Transaction& /*transaction*/, Records& records) { records.ledger.open(open); });
      },
      [&](Draft& draft) {
        result.tables.append_range(describe_changes(draft));
        for (const Json& record : undo_records(draft, {})) open.undo.push_back(record);
        open.id = random_hex(12);
        commit_in_steps(draft, marker_of(open, migrator_.space), [&] { check_lease(); });
        draft.clear();
      }};
}

void Applier::commit(const Step& step, OpenAttempt& open, Draft& draft,
                     const AttemptProgress& progress) {
  const Marker marker = marker_of(open, migrator_.space);
  std::vector<DraftTable*> tables;
  for (DraftTable& table : draft.tables()) {
    table.is_committed = table.before() ? progress.done.contains(table.before()->name)
                                        : progress.created.contains(table.name());
    if (!table.dropped()) tables.push_back(&table);
  }
  open.undo = undo_records(draft, open.undo);
  if (migrator_.warehouse.catalog.has_transactions() && draft.moves().empty() && !progress.any) {
    keeping_files(tables, [&] {
      edit([&](Transaction& transaction, Records& records) {
        add_changes(transaction, draft, marker);
        record_success(transaction, records, step, open, &draft);
      });
    });
    return;
  }
  open.tables = tables_before(draft);
  edit([&](Transaction& /*transaction*/, Records& records) { records.ledger.open(open); });
  // From here an interrupt would only leave work for the next run.
  const Uninterruptible finishing;
  commit_in_steps(draft, marker, [&] { check_lease(); });
  edit([&](Transaction& transaction, Records& records) {
    record_success(transaction, records, step, open, &draft);
  });
}

StepResult Applier::attempt(const Step& step, OpenAttempt& open) {
  StepResult result{step.revision.version, step.revision.description};
  const AttemptProgress progress =
      progress_of(migrator_.warehouse, open, marker_of(open, migrator_.space));
  Draft draft(migrator_.warehouse, migrator_.engine, migrator_.report, options_for(migrator_, step),
              progress.overlay);
  const LiveAccess live = live_access(open, result);
  draft_step(migrator_, step, draft, &live);
  open.applied_at = iso_time(migrator_.warehouse.clock());
  result.atomic = !open.live;
  if (open.live) {
    edit([&](Transaction& /*transaction*/, Records& records) { records.ledger.open(open); });
    edit([&](Transaction& transaction, Records& records) {
      record_success(transaction, records, step, open, nullptr);
    });
  } else {
    result.tables = describe_changes(draft);
    commit(step, open, draft, progress);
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
  open.checksum = step.revision.checksum;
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
    for (const auto& [revision, upgrade, record, accepts] : steps) {
      rows.push_back({revision.version, migrator_.space, revision.description, now, kApplied});
      records.ledger.put(revision.version,
                         {now, revision.checksum, migrator_.user, record.attempts});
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
