#include "branching/reverter.h"

#include <format>

#include "branching/forgetting.h"
#include "branching/renaming.h"
#include "migrations/batch_committer.h"
#include "publish/departures.h"
#include "publish/promote_log.h"
#include "publish/provenance.h"
#include "publish/take_back.h"

namespace reble {
namespace {

size_t position_in_log(const State& state, const std::string& id) {
  const std::vector<LoggedPromote>& log = state.log();
  std::vector<size_t> found;
  for (size_t i = 0; i < log.size(); ++i) {
    if (id.empty() && log[i].is_reverting) return i;
    if (id.empty() ? log[i].reverted_ms == 0 : log[i].id.starts_with(lower(id))) found.push_back(i);
  }
  if (found.size() == 1 || (id.empty() && !found.empty())) return found.back();
  if (id.empty())
    throw Error(Exit::EmptyScope, "there is no promote to revert", "reble log lists the promotes");
  throw Error(
      Exit::Usage,
      std::format("{} promote's id starts with {}", found.empty() ? "no" : "more than one", id),
      "reble log lists them");
}

// Why the entry could not be taken back once `next`, a later one of its table, has been.
std::string why_not_restorable_after(const TablePtr& table, const JournalEntry& entry,
                                     const JournalEntry& next) {
  if (table->metadata.uuid != entry.uuid) return "has been dropped or replaced since";
  if (rows_version({table, head_before(next)}) != entry.rows) return "has been written to since";
  return why_earlier_state_is_gone(table->metadata, entry);
}

}  // namespace

Reverter::Reverter(const Workspace& workspace, const RevertOptions& options)
    : workspace_(workspace),
      discards_(options.discards),
      state_(workspace.load_state()),
      position_(position_in_log(state_, options.id)),
      journal_(read_promote(workspace.warehouse.storage, promote())),
      catalog_(workspace.warehouse.catalog, workspace.settings.space, tables()) {
  if (options.keep_migrations) journal_.migrations.clear();
  logged_ = journal_.entries;
  for (JournalEntry& entry : journal_.entries) {
    if (const TablePtr table = table_of(catalog_, entry)) entry.table = table->name;
  }
}

bool Reverter::has_moved_a_table() {
  return promote().is_reverting &&
         std::ranges::any_of(journal_.entries, [&](const JournalEntry& entry) {
           return is_back(entry) || has_old_name(entry);
         });
}

std::vector<LoggedPromote> Reverter::later_promotes() const {
  std::vector<LoggedPromote> later =
      state_.log() | std::views::drop(position_ + 1) | std::ranges::to<std::vector>();
  std::erase_if(later, [&](const LoggedPromote& other) {
    return other.reverted_ms != 0 || other.base_ref != state_.log().at(position_).base_ref;
  });
  return later;
}

std::string Reverter::tie_to(const Journal& later) {
  for (const JournalEntry& entry : later.entries) {
    if (std::string tie = dependence_of(entry); !tie.empty()) return tie;
  }
  return {};
}

bool Reverter::is_refresh(const Journal& later) {
  return later.migrations.empty() &&
         std::ranges::all_of(later.entries, [&](const JournalEntry& entry) {
           const auto made = provenance_of_build(entry);
           return made && made->describes == Describes::No && !entry.renames() &&
                  made->version.same_as({entry.replaced_fingerprint, entry.replaced_source_hash});
         });
}

Error Reverter::refuse_for(const LoggedPromote& later, const Journal& journal,
                           const std::string& tie) {
  const bool refreshed = is_refresh(journal);
  return refuse(
      std::format("the later {} {} of change-set {} {}", refreshed ? "refresh" : "promote",
                  later.id, later.changeset, tie),
      refreshed
          ? std::format("reble revert {} --with-refreshes takes that back too; or {}", promote().id,
                        kGoForward)
          : std::format("revert that one first: reble revert {}; or {}", later.id, kGoForward));
}

void Reverter::refuse_if_expired() {
  for (const JournalEntry& entry : journal_.entries) {
    const TablePtr table = catalog_.table(entry.table);
    const SnapshotId before = head_before(entry);
    if (table && table->metadata.uuid == entry.uuid && before &&
        table->metadata.snapshot(before) == nullptr)
      throw refuse(entry.table.text() + " " + why_earlier_state_is_gone(table->metadata, entry),
                   kGoForward);
  }
}

void Reverter::refuse_losses() {
  refuse_if_expired();
  for (const LoggedPromote& later : later_promotes() | std::views::reverse) {
    const Journal journal = read_promote(workspace_.warehouse.storage, later);
    if (const std::string tie = tie_to(journal); !tie.empty())
      throw refuse_for(later, journal, tie);
  }
  if (const std::string why = why_not_after({}); !why.empty()) throw refuse(why, kGoForward);
  refuse_to_forget();
}

void Reverter::refuse_to_forget() {
  for (const JournalEntry& entry : journal_.entries) {
    const TablePtr table = catalog_.table(entry.table);
    const auto after =
        table && !names_table(workspace_, discards_, entry.table)
            ? state_with_rows(TableState::at_ref(table, promote().base_ref), entry.rows)
            : std::nullopt;
    if (!after) continue;
    const std::string why =
        why_step_is_unrepeatable(workspace_, catalog_, promote().base_ref,
                                 {table, head_before(entry), entry.schema_id}, *after);
    if (why.empty()) continue;
    const std::string name = short_name(workspace_, entry.table);
    throw refuse(
        std::format("{} would lose the rows that it took in then, and {}", name, why),
        std::format("{}; or, to lose them on purpose, add --discard {}", kGoForward, name));
  }
}

std::string Reverter::why_not_after(const std::map<TableName, JournalEntry>& undone) {
  refuse_shared_journals();
  for (const JournalEntry& entry : logged_) {
    const std::string why =
        entry.renames() ? obstacle_to_rename(workspace_, entry.renamed_to, entry.table) : "";
    if (!why.empty())
      return std::format("{} cannot have its old name again: {}", entry.renamed_to.text(), why);
  }
  for (const JournalEntry& entry : journal_.entries) {
    const TablePtr table = catalog_.table(entry.table);
    std::string why = "has been dropped or replaced since";
    if (table && undone.contains(entry.table)) {
      why = why_not_restorable_after(table, entry, undone.at(entry.table));
    } else if (is_published(table, entry, promote().base_ref)) {
      why = why_not_restorable(table, entry, promote().base_ref);
    }
    if (!why.empty()) return std::format("{} {}", entry.table.text(), why);
  }
  return {};
}

Reversion Reverter::restore_tables(Transaction& transaction) {
  Reversion done{promote()};
  for (const JournalEntry& entry : journal_.entries) {
    const TablePtr table = catalog_.table(entry.table);
    if (is_back(entry) ||
        (is_published(table, entry, promote().base_ref) &&
         restore(transaction, table, entry, promote().base_ref,
                 reverted_properties(table->metadata, entry, promote().base_ref)))) {
      done.restored[entry.table] = head_before(entry);
    } else {
      done.kept.push_back(entry.table);
      done.shortfalls.push_back(std::format(
          "{} stays as it is, since it was written to after the revert began", entry.table.text()));
    }
  }
  return done;
}

Error Reverter::refuse(const std::string& why, const std::string& hint) {
  return {Exit::Blocked, std::format("the promote {} cannot be reverted: {}", promote().id, why),
          hint};
}

Batch Reverter::inverse(const Migrator& migrator, const Records& records) {
  try {
    return draft_inverse(migrator, records, journal_.migrations);
  } catch (const Error& error) {
    throw error.code() == Exit::Blocked ? refuse(error.what(), error.hint()) : error;
  }
}

void Reverter::refuse_shared_journals() {
  for (const auto& [name, record] : state_.branches()) {
    if (std::ranges::any_of(record.journal.entries, [&](const JournalEntry& entry) {
          return own_entry(entry.table.text()) != nullptr;
        }))
      throw refuse(
          std::format("the promote of {} shares a table with it, and has not finished", name),
          std::format("reble promote --branch {} finishes it", name));
  }
}

bool Reverter::has_old_name(const JournalEntry& entry) {
  const JournalEntry& logged = logged_.at(&entry - journal_.entries.data());
  const TablePtr table = entry.renames() ? catalog_.table(logged.table) : nullptr;
  return table && table->metadata.uuid == entry.uuid;
}

bool Reverter::is_back(const JournalEntry& entry) {
  const TablePtr table = catalog_.table(entry.table);
  return table && !is_published(table, entry, promote().base_ref) &&
         table->metadata.head(promote().base_ref) == head_before(entry);
}

const JournalEntry* Reverter::own_entry(const std::string& table) const {
  const auto found = std::ranges::find(
      journal_.entries, table, [](const JournalEntry& entry) { return entry.table.text(); });
  return found == journal_.entries.end() ? nullptr : &*found;
}

std::optional<Provenance> Reverter::provenance_of_build(const JournalEntry& entry) {
  const TablePtr table = table_of(catalog_, entry);
  const auto built =
      table ? state_with_rows(TableState::at_ref(table, promote().base_ref), entry.rows)
            : std::nullopt;
  return built ? provenance_of(*built) : std::nullopt;
}

std::string Reverter::dependence_of(const JournalEntry& later) {
  if (own_entry(later.table.text()) != nullptr) return "published " + later.table.text() + " again";
  auto built = provenance_of_build(later);
  if (!built)
    built = provenance_of(TableState::at_ref(catalog_.table(later.table), promote().base_ref));
  if (!built) return {};
  const bool has_new_sql = built->version.fingerprint != later.replaced_fingerprint;
  for (const auto& [input, version] : built->inputs) {
    const JournalEntry* own = own_entry(input);
    if (own != nullptr && version.rows == own->rows &&
        rows_version({catalog_.table(own->table), head_before(*own)}) != own->rows)
      return std::format("built {} from its rows of {}", later.table.text(), input);
    if (has_new_sql && !journal_.migrations.empty() && migrates_table(journal_.migrations, input))
      return std::format("has new SQL for {}, which reads the migrated {}", later.table.text(),
                         input);
  }
  return {};
}

}  // namespace reble
