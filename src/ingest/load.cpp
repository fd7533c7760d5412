#include "ingest/load.h"

#include <format>

#include "engine/data_writer.h"
#include "engine/duckdb/projection.h"
#include "engine/duckdb/sql_text.h"
#include "iceberg/schema_evolution.h"
#include "ingest/conversion.h"
#include "ingest/inference.h"
#include "ingest/load_log.h"
#include "ingest/loaded_files.h"
#include "ingest/upsert.h"
#include "publish/departures.h"
#include "publish/table_setup.h"

namespace reble {
namespace {

constexpr std::array kLoadModeNames{"append", "replace", "upsert"};
constexpr int kMaxUpsertTries = 20;

void check_columns(const SourceFile& file, const Fields* table_columns) {
  Fields own;
  for (const auto& column : file.columns) own.push_back({.name = column.name, .type = column.type});
  try {
    check_storable(own);
  } catch (const Error& error) {
    throw error.at(file.name);
  }
  for (const Field& column : own) {
    if (table_columns == nullptr || find_named(*table_columns, column.name) != nullptr) continue;
    Strings known;
    for (const Field& field : *table_columns) known.push_back(field.name);
    throw Error(std::format("{}: the table has no column {}", file.name, column.name),
                "its columns are " + join(known));
  }
}

void check_partitioning(const Table& table, const LayoutTerms& terms) {
  const TableMetadata& metadata = table.metadata;
  if (spec_for(terms, metadata.current_schema(), metadata).fields ==
      metadata.spec(metadata.default_spec_id).fields)
    return;
  throw Error(std::format("table {} exists, and is partitioned in another way", table.name.text()),
              "leave --partition-by out to keep its partitioning");
}

std::string select_from(const SourceFile& file, const Fields& columns, Report& report) {
  Strings values;
  bool is_checked = false;
  for (const Field& target : columns) {
    const auto source = std::ranges::find_if(
        file.columns, [&](const auto& column) { return same_name(column.name, target.name); });
    if (source != file.columns.end()) {
      values.push_back(exact_conversion(file, *source, target.type));
      is_checked = is_checked || needs_check(*source, target.type);
      continue;
    }
    report.warn(std::format("{} has no column {}, so its rows get {}", file.name, target.name,
                            target.write_default.is_null() ? "NULL" : "the default"));
    values.push_back(duck::default_sql(target.type, target.write_default));
  }
  return std::format("SELECT {} FROM {}", join(values),
                     is_checked ? numbered_rows(file.from) : file.from);
}

std::set<std::string> lacking_columns(const std::vector<SourceFile>& files, const Fields& columns) {
  std::set<std::string> lacking;
  for (const SourceFile& file : files) {
    for (const Field& target : columns) {
      if (std::ranges::none_of(file.columns, [&](const auto& column) {
            return same_name(column.name, target.name);
          }))
        lacking.insert(target.name);
    }
  }
  return lacking;
}

// Since this load began, another has committed some of the same files; or, for an upsert, anything.
class Overtaken : public Error {
 public:
  using Error::Error;
};

// Leaves out of `files` those whose rows the table has.
std::vector<SkippedFile> take_repeats(std::vector<GivenFile>& files, const LoadedFiles& loaded) {
  loaded.refuse_forgotten(files);
  std::vector<SkippedFile> skipped;
  std::vector<GivenFile> fresh;
  for (GivenFile& file : files) {
    if (std::ranges::contains(fresh, file.path, &GivenFile::path)) {
      skipped.push_back({file.name, "it is named twice"});
    } else if (const auto earlier = loaded.find(file)) {
      skipped.push_back({file.name, "it was loaded at " + *earlier});
    } else {
      fresh.push_back(std::move(file));
    }
  }
  files = std::move(fresh);
  return skipped;
}

LoadResult load(const Warehouse& warehouse, Engine& engine, const LoadRequest& request,
                const TablePtr& existing, const std::vector<GivenFile>& given, Report& report) {
  DuckDbSession session(engine, warehouse.storage);
  const Fields table_columns = existing ? existing->metadata.current_schema().fields : Fields();
  SourceReader reader(session, table_columns, request.csv, report);

  std::vector<SourceFile> sources;
  for (const GivenFile& file : given) {
    sources.push_back(reader.open(file.path, file.name));
    check_columns(sources.back(), existing ? &table_columns : nullptr);
  }

  // A new table exists only in memory until its rows are written.
  TableDefinition definition{.location = request.folder};
  if (!existing) definition.schema = assign_field_ids(infer_columns(session, sources), {}, 0);
  if (request.partition_by && !existing)
    definition.spec = spec_for(*request.partition_by, definition.schema, {});
  if (request.partition_by && existing) check_partitioning(*existing, *request.partition_by);
  const TableMetadata metadata =
      existing ? existing->metadata : define_table(warehouse, request.table, definition);
  const Schema& schema = metadata.current_schema();
  Strings selects;
  int64_t bytes = 0;
  for (SourceFile& source : sources) {
    if (!existing && source.from_keeping_spelling)
      source.from = source.from_keeping_spelling(schema.fields);
    selects.push_back(select_from(source, schema.fields, report));
  }
  for (const GivenFile& file : given) bytes += file.size;
  const Relation rows{std::format("({}) AS q({})", join(selects, " UNION ALL "),
                                  sql::numbered("c", schema.fields.size())),
                      schema.fields};
  const WriteTarget target{metadata, schema, bytes};
  const bool upserts = request.mode == LoadMode::Upsert;
  const SnapshotId head = metadata.head(kMain);

  LoadResult result{.created_columns = definition.schema.fields};
  FilePatch patch;
  if (upserts) {
    Upsert upsert = write_upsert(
        session, {std::make_shared<Table>(request.table, "", metadata), head, schema.id}, target,
        rows, upsert_key(schema, request.key), lacking_columns(sources, schema.fields));
    patch = std::move(upsert.patch);
    result.replaced = upsert.replaced;
    result.rows = upsert.rows;
    if (head && patch.added.empty() && patch.removed.empty()) return {.snapshot_id = *head};
  } else {
    patch.added = write_data_files(session, rows, target);
    for (const DataFile& file : patch.added) result.rows += file.record_count;
  }
  commit_or_remove(warehouse, patch.added, [&](Transaction& transaction) {
    const TablePtr now = warehouse.catalog.load_table(request.table);
    const LoadedFiles loaded(now);
    if (loaded.has_snapshot(result.snapshot_id))
      throw UnknownOutcome("an earlier try of this load has landed in the meantime",
                           "look at the table before you load again");
    for (const GivenFile& file : given) {
      file.check_unchanged();
      if (request.minds_repeats() && loaded.find(file))
        throw Overtaken(file.name + " was loaded by another process in the meantime");
    }
    // The files were rewritten from the rows as they were, and any new row may have one of the
    // keys.
    if (upserts && now && (!existing || now->metadata.head(kMain) != head))
      throw Overtaken(std::format("other writers keep changing table {}", request.table.text()),
                      "nothing was loaded; load again");
    const bool same_table =
        now && (existing ? now->metadata.uuid == metadata.uuid
                         : now->metadata.location == metadata.location &&
                               to_json(now->metadata.spec(0)) == to_json(metadata.spec(0)));
    if ((now || existing) && !(same_table && now->metadata.current_schema().same_columns(schema))) {
      throw Error(std::format("table {} was changed by another writer during the load",
                              request.table.text()),
                  "load again");
    }
    const Table table = now ? *now : transaction.create(request.table, definition);
    const bool replaces = request.mode == LoadMode::Replace;
    const int schema_id = table.metadata.current_schema_id;
    if (now) transaction.change(table).requirements.emplace_back(AssertCurrentSchema{schema_id});
    const Snapshot snapshot = transaction.add_snapshot(
        table, {.parent_id = table.metadata.head(kMain),
                .parent_files = replaces ? ParentFiles::Drop : ParentFiles::Keep,
                .files = patch.added,
                .removed = patch.removed,
                .schema_id = schema_id,
                .summary = load_summary(kLoadModeNames.at(static_cast<size_t>(request.mode)),
                                        request.author, result.rows, !table.metadata.head(kMain))});
    result.id = load_id(snapshot);
    result.snapshot_id = snapshot.id;
    // This also asserts where main was, so no other load's note can be overwritten.
    transaction.move_branch(table, kMain, snapshot.id);
    transaction.change(table).updates.emplace_back(loaded.with(given, snapshot, replaces));
  });
  return result;
}

}  // namespace

LoadResult load_files(const Warehouse& warehouse, Engine& engine, const LoadRequest& request,
                      Report& report) {
  std::vector<GivenFile> files;
  for (const auto& [path, name] : request.files) files.emplace_back(path, name, request.root);
  std::vector<SkippedFile> skipped;
  // Each further turn of an append has fewer files.
  for (int turn = 1;; ++turn) {
    const TablePtr existing = warehouse.catalog.load_table(request.table);
    refuse_retired(TableState::at_ref(existing, kMain));
    const LoadedFiles loaded(request.minds_repeats() ? existing : nullptr);
    if (!request.allows_repeats) skipped.append_range(take_repeats(files, loaded));
    try {
      LoadResult result = files.empty() ? LoadResult{.snapshot_id = *existing->metadata.head(kMain)}
                                        : load(warehouse, engine, request, existing, files, report);
      for (const SkippedFile& file : skipped) {
        report.warn(std::format("{} adds nothing: {}; --allow-repeat adds its rows again",
                                file.name, file.reason));
      }
      result.skipped = std::move(skipped);
      return result;
    } catch (const Overtaken&) {
      if (request.mode == LoadMode::Upsert && turn == kMaxUpsertTries) throw;
    }
  }
}

}  // namespace reble
