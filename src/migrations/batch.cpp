#include "migrations/batch.h"

#include <format>

#include "base/ids.h"
#include "engine/duckdb/partitioning.h"
#include "migrations/undo.h"

namespace reble {
namespace {

// Joins the drafts of one revision after another into one change for each table.
class BatchBuilder {
 public:
  BatchBuilder(const Migrator& migrator, const Records& records)
      : migrator_(migrator), records_(records), shapes_(records.ledger.shapes(records.rows)) {}

  void add(const Step& step, DraftOptions options, const std::function<void(Draft&)>& fill) {
    options.preview = true;
    Draft draft(migrator_.warehouse, migrator_.engine, migrator_.report, options, overlay_);
    fill(draft);
    Json undo = Json::array();
    for (DraftTable& table : draft.tables()) {
      if (const Json record = undo_record(table); !record.is_null()) undo.push_back(record);
      take_change(table);
    }
    shapes_ = carried_forward(shapes_, draft);
    overlay_ = draft.result();
    const Revision& revision = step.revision;
    batch_.rehearsal.revisions.push_back(
        {revision.version, revision.description, revision.checksum});
    revisions_.push_back({{"version", revision.version},
                          {"description", revision.description},
                          {"checksum", revision.checksum},
                          {"attempts", step.record.attempts + (step.upgrade ? 1 : 0)},
                          {"never_undone", step.upgrade && is_never_undone(revision)},
                          {"undo", step.upgrade ? undo : Json()}});
  }

  Batch finish(bool upgrade) {
    Json tables = Json::array();
    for (const auto& [name, entry] : changes_) {
      const auto& [before, change] = entry;
      Rehearsal::Table& rehearsed = batch_.rehearsal.tables[name];
      rehearsed.base = definition_token(before);
      rehearsed.schema = dump_json(to_json(overlay_.at(name)->metadata.current_schema()));
      tables.push_back({{"space", name.space},
                        {"name", name.name},
                        {"definition", rehearsed.base},
                        {"change", to_json(change, before ? &before->metadata : nullptr)}});
    }
    batch_.stored = dump_json({{"id", random_hex(12)},
                               {"upgrade", upgrade},
                               {"at", iso_time(migrator_.warehouse.clock())},
                               {"author", migrator_.user},
                               {"applied_before", records_.applied_versions()},
                               {"revisions", revisions_},
                               {"tables", tables},
                               {"shapes", shapes_json(shapes_)}});
    return std::move(batch_);
  }

 private:
  struct TableChange {
    TablePtr before;
    Change change;
  };

  void take_change(DraftTable& table) {
    // No commit can drop a table; see BatchCommitter::drop_created_tables.
    if (table.dropped()) {
      changes_.erase(table.name());
      return;
    }
    const Change change = table.change();
    if (change.updates.empty()) return;
    batch_.rehearsal.tables[table.name()].changes.append_range(
        describe_changes(table) | std::views::transform(&ChangeNote::text));
    const auto [entry, is_first] = changes_.try_emplace(table.name(), table.before(), change);
    if (is_first) return;
    auto& [before, joined] = entry->second;
    joined.updates.append_range(change.updates);
    // The other requirements speak of what an earlier revision of the batch leaves.
    for (const Requirement& requirement : change.requirements) {
      if (before && std::holds_alternative<AssertRef>(requirement))
        joined.requirements.push_back(requirement);
      if (before && std::holds_alternative<AssertLastPartitionId>(requirement))
        joined.requirements.emplace_back(AssertLastPartitionId{before->metadata.last_partition_id});
    }
  }

  const Migrator& migrator_;
  const Records& records_;
  Shapes shapes_;
  TableOverlay overlay_;
  std::map<TableName, TableChange> changes_;
  Json revisions_ = Json::array();
  Batch batch_;
};

Error not_rehearsable(const Revision& revision, std::string_view why) {
  return {Exit::Blocked,
          std::format("{} {}, so it cannot be rehearsed on a branch and must be migrated first",
                      revision.origin, why),
          std::format("reble schema migrate --target {}; or reble run --no-migrations leaves the "
                      "pending revisions out",
                      revision.version)};
}

void draft_metadata_changes(const Migrator& migrator, const Step& step, Draft& draft) {
  try {
    draft_step(migrator, step, draft, nullptr);
  } catch (const Error& error) {
    if (error.type() == kReplayStopped)
      throw not_rehearsable(step.revision, "uses PyIceberg directly");
    throw Error(error.code(), with_type(error), error.hint());
  }
  for (const DraftTable& table : draft.tables()) {
    if (!table.row_changes.empty() || !table.row_sql.empty())
      throw not_rehearsable(step.revision, "has data statements");
    // No catalog has these in a transaction.
    if (table.before() && (table.dropped() || table.name() != table.before()->name))
      throw not_rehearsable(step.revision, "renames or drops a table");
  }
}

// Whether a row has a value for it. Within a list or a map, any row may.
bool may_have_values(Draft& draft, DraftTable& table, const std::vector<const Field*>& path) {
  if (std::ranges::any_of(path | std::views::take(path.size() - 1),
                          [](const Field* parent) { return parent->type.kind != Kind::Struct; }))
    return true;
  const std::string value = duck::field_sql(table.schema(), path.back()->id);
  DuckDbSession session(draft.engine(), draft.warehouse().storage);
  session.bind_table({"checked"}, TableState::at_ref(table.settled(), kMain), {});
  return !session.rows(std::format("SELECT 1 FROM checked WHERE {} IS NOT NULL LIMIT 1", value))
              .empty();
}

void refuse_to_drop_values(Draft& draft, const Json& undo) {
  for (const Json& record : undo) {
    DraftTable* table = record.contains("added")
                            ? draft.find({record.at("to").at(0), record.at("to").at(1)})
                            : nullptr;
    if (table == nullptr) continue;
    table->rely_on(kMain);
    if (table->metadata().head(kMain) == optional_member<int64_t>(member(record, "head"), "id"))
      continue;
    const Schema schema = table->schema();
    for (const Json& added : record.at("added")) {
      if (const auto path = path_to(schema.fields, added.at("id"));
          !path.empty() && may_have_values(draft, *table, path))
        throw Error(std::format("column {} of {}, which it added, has values by now",
                                dotted_name(path), table->name().text()));
    }
  }
}

Step undoing_step(const Records& records, const Json& batch, const Json& revision) {
  const std::string version = revision.at("version");
  const auto refuse = [&](std::string_view why) {
    return Error(std::format("the revision {} {}", version, why));
  };
  if (records.rows.at(version).applied_at != batch.at("at").get<std::string>())
    throw refuse("has been rolled back and applied again since");
  if (revision.at("never_undone") == true) throw refuse("says that it is never undone");
  return {{.version = version,
           .description = revision.at("description"),
           .checksum = revision.at("checksum")},
          false,
          records.ledger.record(records.rows, version)};
}

}  // namespace

Batch draft_upgrades(const Migrator& migrator, const Records& records, std::vector<Step> steps,
                     bool for_commit) {
  BatchBuilder builder(migrator, records);
  for (Step& step : steps) {
    check_loads(migrator, step);
    if (step.revision.has_upgrade_hooks)
      throw not_rehearsable(step.revision, "has a pre_upgrade or post_upgrade hook");
    if (step.record.partial) throw not_rehearsable(step.revision, "failed halfway before");
    DraftOptions options = options_for(migrator, step);
    options.is_committed_later = for_commit;
    builder.add(step, options,
                [&](Draft& draft) { draft_metadata_changes(migrator, step, draft); });
  }
  return builder.finish(true);
}

Batch draft_inverse(const Migrator& migrator, const Records& records, const std::string& stored) {
  const Json batch = parse_json(stored);
  std::vector<Json> revisions = batch.at("revisions");
  std::erase_if(revisions,
                [&](const Json& revision) { return !records.is_applied(revision.at("version")); });
  if (revisions.empty()) return {};
  const Strings applied = records.applied_versions();
  if (applied.back() > revisions.back().at("version").get<std::string>())
    throw Error(Exit::Blocked, std::format("the later revision {} is applied", applied.back()),
                "undo that first, with reble schema rollback");
  BatchBuilder builder(migrator, records);
  try {
    if (records.ledger.open_attempt()) throw Error("a migration is under way, or was cut off");
    for (auto revision = revisions.rbegin(); revision != revisions.rend(); ++revision) {
      builder.add(undoing_step(records, batch, *revision), migrator.draft_options(),
                  [&](Draft& draft) {
                    refuse_to_drop_values(draft, revision->at("undo"));
                    apply_undo(draft, revision->at("undo"), false);
                  });
    }
  } catch (const Error& error) {
    if (error.code() != Exit::Failure) throw;
    throw Error(Exit::Blocked, std::format("its migrations cannot be undone: {}", error.what()),
                "--keep-migrations reverts the models alone");
  }
  return builder.finish(false);
}

}  // namespace reble
