#include "migrations/standing.h"

#include <format>
#include <ranges>

#include "migrations/attempt_progress.h"

namespace reble {
namespace {

std::optional<OpenAttempt> find_unfinished(const Migrator& migrator, const Records& records) {
  auto attempt = records.ledger.open_attempt();
  if (!attempt) return std::nullopt;
  // Its row is written just before it is closed. Any other row is another tool's last word on it.
  if (records.is_applied(attempt->version) == attempt->upgrade) {
    if (!records.has_row_of(*attempt)) return std::nullopt;
    attempt->is_recorded = true;
    return attempt;
  }
  return attempt->live ||
                 progress_of(migrator.warehouse, *attempt, marker_of(*attempt, migrator.space)).any
             ? attempt
             : std::nullopt;
}

}  // namespace

Records Records::load(const Migrator& migrator, History& history) {
  const std::array names{history.name(), TableName{migrator.settings.meta_space, kStateTable}};
  const auto tables = migrator.warehouse.catalog.load_tables(names);
  return {tables[0], history.rows(tables[0], migrator.space),
          Ledger({names[1], tables[1]}, migrator.space)};
}

bool Records::has_row_of(const OpenAttempt& attempt) const {
  const auto row = rows.find(attempt.version);
  return row != rows.end() && row->second.applied_at == attempt.applied_at &&
         row->second.status == (attempt.upgrade ? kApplied : kRolledBack);
}

Strings Records::applied_versions() const {
  Strings versions;
  for (const auto& [version, row] : rows) {
    if (row.status == kApplied) versions.push_back(version);
  }
  return versions;
}

const Strings& allowable() {
  static const Strings words{"edited",  "out-of-order", "missing", "misnamed",
                             "partial", "lost-values",  "breaking"};
  return words;
}

Standing::Standing(const Migrator& migrator, const RevisionFiles& files, Records records)
    : files_(files),
      records_(std::move(records)),
      unfinished_(find_unfinished(migrator, records_)),
      problems_(files.problems) {
  find_problems();
}

void Standing::find_problems() {
  std::string newest;
  for (const auto& [version, row] : records_.rows) {
    if (row.status != kApplied) continue;
    newest = version;
    if (find(version) == nullptr)
      problems_.push_back({"missing", std::format("{} is applied, and has no file", version),
                           "restore the file, or update the checkout"});
  }
  for (const Revision& revision : revisions()) {
    const bool is_open =
        unfinished_ && !unfinished_->live && unfinished_->version == revision.version;
    const std::string checksum =
        is_open ? unfinished_->checksum
                : records_.ledger.record(records_.rows, revision.version).checksum;
    if ((is_open || records_.is_applied(revision.version)) && !checksum.empty() &&
        checksum != revision.checksum) {
      problems_.push_back({"edited",
                           std::format("{} was edited after it was {}applied", revision.origin,
                                       is_open ? "partly " : ""),
                           "restore it, and put the change in a new revision"});
    }
    if (!records_.is_applied(revision.version) && revision.version < newest && !is_open) {
      problems_.push_back({"out-of-order",
                           std::format("{} is out of order, since {} is applied and it is not",
                                       revision.origin, newest),
                           "give it the next free number"});
    }
  }
  if (unfinished_ && unfinished_->live && !unfinished_->is_recorded) {
    problems_.push_back(
        {"partial",
         std::format("the {} of {} uses PyIceberg directly and was cut off, so it may be partly "
                     "done, or is still running",
                     unfinished_->upgrade ? "upgrade" : "downgrade", unfinished_->version),
         "look at its tables, and stamp it if it is complete"});
  }
}

const Revision* Standing::find(const std::string& version) const {
  const auto found = std::ranges::lower_bound(revisions(), version, {}, &Revision::version);
  return found == revisions().end() || found->version != version ? nullptr : &*found;
}

Step Standing::step(const Revision& revision, bool upgrade) const {
  Step step{revision, upgrade, records_.ledger.record(records_.rows, revision.version)};
  step.record.partial |=
      unfinished_ && unfinished_->live && unfinished_->version == revision.version;
  return step;
}

std::string Standing::known_version(const std::string& target, bool in_history_too) const {
  std::string version = normalize_version(target);
  if (find(version) != nullptr ||
      (in_history_too && (version == "0000" || records_.is_applied(version))))
    return version;
  throw Error(Exit::Usage, std::format("unknown target version {}", version),
              revisions().empty()
                  ? "there are no revisions"
                  : std::format("the files go from {} to {}", revisions().front().version,
                                revisions().back().version));
}

std::vector<Step> Standing::pending(const std::string& target) const {
  const std::string last = target.empty() ? "9999" : known_version(target, false);
  std::vector<Step> steps;
  for (const Revision& revision : revisions()) {
    if (revision.version <= last && !records_.is_applied(revision.version))
      steps.push_back(step(revision, true));
  }
  return steps;
}

std::vector<Step> Standing::to_undo(const std::string& target, int64_t count) const {
  const std::string kept = target.empty() ? "" : known_version(target, true);
  std::vector<Step> steps;
  for (const auto& [version, row] : records_.rows | std::views::reverse) {
    if (row.status != kApplied) continue;
    if (target.empty() ? std::ssize(steps) == count : version <= kept) break;
    const Revision* revision = find(version);
    if (revision == nullptr)
      throw Error(std::format("the file of {} was not found, so nothing was rolled back", version),
                  "restore the file, or update the checkout");
    steps.push_back(step(*revision, false));
  }
  return steps;
}

}  // namespace reble
