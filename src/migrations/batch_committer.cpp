#include "migrations/batch_committer.h"

#include <format>

#include "migrations/attempt_progress.h"
#include "migrations/draft_commit.h"

namespace reble {
namespace {

TableName name_in_batch(const Json& table) { return {table.at("space"), table.at("name")}; }

bool is_new_table(const Json& table) { return table.at("definition").get<std::string>().empty(); }

Marker batch_marker(const Json& batch, const std::string& space) {
  return marker_of(
      {batch.at("revisions").back().at("version"), batch.at("upgrade"), batch.at("id")}, space);
}

// The rows are written in one commit, so one stands for all.
bool is_in_history(const Json& batch, const Records& records) {
  return records.has_row_of({.version = batch.at("revisions").back().at("version"),
                             .upgrade = batch.at("upgrade"),
                             .applied_at = batch.at("at")});
}

}  // namespace

BatchCommitter::Held::Held(Migrator given)
    : migrator(std::move(given)),
      history(migrator.warehouse, migrator.engine, migrator.settings.meta_space),
      lease(migrator.warehouse, migrator.settings.meta_space, migrator.lease_names(), migrator.user,
            migrator.lease, migrator.report) {
  // No server creates a table within a transaction.
  Catalog& catalog = migrator.warehouse.catalog;
  if (catalog.is_exact()) return;
  commit_with_retry(migrator.warehouse, [&](Transaction& transaction) {
    if (!catalog.load_table(history.name())) history.write(transaction, nullptr, {});
  });
}

const Migrator& BatchCommitter::migrator() {
  if (!held_) held_ = std::make_unique<Held>(make_());
  return held_->migrator;
}

Records BatchCommitter::records() {
  const Migrator& with_lease = migrator();
  Records found = Records::load(with_lease, held_->history);
  held_->lease.check(found.ledger.state());
  return found;
}

bool BatchCommitter::has_begun(const std::string& batch) {
  const Json parsed = parse_json(batch);
  const Marker marker = batch_marker(parsed, migrator().space);
  return is_in_history(parsed, records()) ||
         std::ranges::any_of(parsed.at("tables"), [&](const Json& table) {
           return marker.is_on(migrator().warehouse.catalog.load_table(name_in_batch(table)));
         });
}

std::string BatchCommitter::obstacle(const std::string& batch) {
  const Json parsed = parse_json(batch);
  const Records found = records();
  if (!is_in_history(parsed, found) &&
      found.applied_versions() != parsed.at("applied_before").get<Strings>())
    return "drift: another tool changed the migration history";
  for (const Json& table : parsed.at("tables")) {
    const TablePtr now = migrator().warehouse.catalog.load_table(name_in_batch(table));
    if (batch_marker(parsed, migrator().space).is_on(now)) continue;
    if (definition_token(now) != table.at("definition").get<std::string>() ||
        find_conflict(now ? &now->metadata : nullptr, change_from_json(table.at("change"))))
      return std::format("drift: {} changed before its migration was committed",
                         name_in_batch(table).text());
  }
  return {};
}

void BatchCommitter::add_to(Transaction& transaction, const std::string& batch) {
  if (const std::string problem = obstacle(batch); !problem.empty()) throw Outdated(problem);
  const Json parsed = parse_json(batch);
  const Marker marker = batch_marker(parsed, migrator().space);
  for (const Json& table : parsed.at("tables")) {
    if (marker.is_on(migrator().warehouse.catalog.load_table(name_in_batch(table)))) continue;
    Change change = change_from_json(table.at("change"));
    change.updates.emplace_back(SetProperties{{{marker.key, marker.value}}});
    transaction.add(name_in_batch(table), change);
  }
  Records found = records();
  std::vector<HistoryRow> rows;
  for (const Json& revision : parsed.at("revisions")) {
    rows.push_back({revision.at("version"), migrator().space,
                    revision.at("description").get<std::string>(), parsed.at("at"),
                    parsed.at("upgrade") == true ? kApplied : kRolledBack});
    RevisionRecord record{parsed.at("at"), revision.at("checksum"), parsed.at("author"),
                          revision.at("attempts")};
    record.undo = revision.at("undo");
    found.ledger.put(rows.back().version, record);
  }
  if (!is_in_history(parsed, found)) held_->history.write(transaction, found.history_table, rows);
  for (const HistoryRow& row : rows) found.rows[row.version] = row;
  found.ledger.put_shapes(shapes_from(parsed.at("shapes")), found.rows);
  found.ledger.state().save(transaction);
}

void BatchCommitter::drop_created_tables(const std::string& batch) {
  const Json parsed = parse_json(batch);
  if (!creates_tables(batch) || records().is_applied(parsed.at("revisions").front().at("version")))
    return;
  Catalog& catalog = migrator().warehouse.catalog;
  for (const Json& entry : parsed.at("tables")) {
    const TablePtr table = is_new_table(entry) ? catalog.load_table(name_in_batch(entry)) : nullptr;
    if (table && batch_marker(parsed, migrator().space).is_on(table) &&
        table->metadata.snapshots.empty())
      catalog.drop_table(*table);
  }
}

bool migrates_table(const std::string& batch, const std::string& qualified_name) {
  const Json parsed = parse_json(batch);
  return std::ranges::any_of(parsed.at("tables"), [&](const Json& table) {
    return name_in_batch(table).text() == qualified_name;
  });
}

bool creates_tables(const std::string& batch) {
  const Json parsed = parse_json(batch);
  return std::ranges::any_of(parsed.at("tables"), is_new_table);
}

}  // namespace reble
