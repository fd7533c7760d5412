#include "maintenance/copy/copy.h"

#include <format>

#include "base/ids.h"
#include "base/threads.h"
#include "engine/duckdb/sql_text.h"
#include "iceberg/name_mapping.h"
#include "iceberg/name_rules.h"
#include "maintenance/copy/checkpoint.h"
#include "maintenance/copy/displacement.h"
#include "maintenance/copy/staging.h"
#include "maintenance/copy/verify.h"
#include "publish/old_files.h"
#include "publish/provenance.h"
#include "publish/rehearsal.h"

namespace reble {
namespace {

void check_mode(const CopyRequest& request, const CopySource& source, const PartitionSpec& spec) {
  const bool upserts = request.mode == CopyMode::Upsert;
  if (upserts == request.upsert_keys.empty())
    throw Error(Exit::Usage, "--write-mode upsert and --upsert-keys go together");
  if (upserts && request.on_missing_in_source == "skip")
    throw Error(Exit::Usage, "an upsert replaces whole rows, so it cannot skip a column",
                "pass --on-missing-in-source null");
  upsert_key_columns(source.columns(), request);
  if (request.mode == CopyMode::OverwritePartition && spec.unpartitioned())
    throw Error(Exit::Usage, "the destination is not partitioned",
                "--write-mode overwrite replaces all its rows, or those that --row-filter selects");
  if (upserts || request.mode == CopyMode::Append || request.row_filter.empty()) return;
  for (const auto& [column, from] :
       std::views::zip(source.columns().schema.fields, source.columns().sources)) {
    if (from && source.filter_facts().may_read(from->name) &&
        (!same_name(from->name, column.name) ||
         (from->type.text() != column.type.text() && !can_promote(from->type, column.type))))
      throw Error(Exit::Usage,
                  std::format("an overwrite applies --row-filter to the destination too, "
                              "where {} has another name or type",
                              from->name));
  }
}

// Under the keys of the checkpoint's "job".
Json job_settings(const CopyRequest& request, const TableState& source,
                  const TablePtr& destination) {
  Json types = Json::object();
  for (const auto& [name, type] : request.column_types) types[name] = type.text();
  return {{"source_table_uuid", source.table->metadata.uuid},
          {"dest_table_uuid", destination ? Json(destination->metadata.uuid) : Json()},
          {"row_filter", request.row_filter.empty() ? Json() : Json(request.row_filter)},
          {"batch_rows", request.batch_rows},
          {"write_mode", kCopyModes.at(static_cast<size_t>(request.mode))},
          {"upsert_keys", request.upsert_keys},
          {"reconciler",
           {{"column_mapping", request.column_mapping},
            {"type_coercions", types},
            {"on_missing_in_source", request.on_missing_in_source},
            {"on_missing_in_dest", request.adds_columns ? "auto_add" : "error"}}}};
}

class Copier {
 public:
  Copier(const CopyEnds& ends, const CopyRequest& request, const TableState& from, Json& result)
      : ends_(ends),
        warehouse_(ends.destination),
        request_(request),
        from_(from),
        table_(warehouse_.catalog.load_table(request.destination)),
        source_(ends, request, from, table_),
        result_(result) {}

  void check() {
    if (table_ && table_->metadata.uuid == from_.table->metadata.uuid)
      throw Error(Exit::Usage, "the source and the destination are the same table");
    const ColumnPlan& columns = source_.columns();
    const TableMetadata table = table_ ? table_->metadata : preview_of(columns.definition(from_));
    check_mode(request_, source_, table.spec(table.default_spec_id));
    check_storable(columns.schema.fields);
    check_partition_names(table.specs, columns.schema);
    check_writable({table, columns.schema});
    if (lowest_format_version(columns.schema.fields) > table.format_version)
      throw Error("a column to add has a type that needs format version 3",
                  "upgrade the destination first");
    if (table_) check_name_mapping(*table_, columns.schema);
    rows_ = source_.check_rows();
    result_.update({{"source_snapshot", or_null(from_.snapshot_id)},
                    {"created", !table_},
                    {"schema_changes", columns.added},
                    {"estimated_rows", rows_},
                    {"estimated_bytes", source_.scan().bytes()},
                    {"dest_snapshot_before", or_null(table.head(kMain))}});
  }

  // Creates the table, or adds the schema without making it current, so that readers see no change.
  void prepare() {
    const Schema& wanted = source_.columns().schema;
    const auto stored = [&] {
      return std::ranges::find_if(table_->metadata.schemas, [&](const Schema& schema) {
        return schema.same_columns(wanted);
      });
    };
    commit_with_retry(warehouse_, [&](Transaction& transaction) {
      const TablePtr now = warehouse_.catalog.load_table(request_.destination);
      if (definition_token(now) != definition_token(table_)) throw changed_meanwhile();
      const Table table =
          now ? *now
              : transaction.create(request_.destination, source_.columns().definition(from_));
      if (now && stored() == table_->metadata.schemas.end())
        transaction.add(table.name,
                        {{AssertLastColumnId{table.metadata.last_column_id}}, {AddSchema{wanted}}});
      // PyIceberg and others cannot work with a table that has a branch and no main.
      if (!table.metadata.head(kMain))
        transaction.move_branch(
            table, kMain,
            transaction
                .add_snapshot(table, {.schema_id = table.metadata.current_schema_id,
                                      .summary = {{"reble.seed", "true"}}})
                .id);
    });
    table_ = warehouse_.catalog.load_table(request_.destination);
    if (!table_ || stored() == table_->metadata.schemas.end()) throw changed_meanwhile();
    schema_id_ = table_->metadata.current_schema().same_columns(wanted)
                     ? table_->metadata.current_schema_id
                     : stored()->id;
  }

  void run(Checkpoint& checkpoint) {
    Json settings = job_settings(request_, from_, table_);
    checkpoint.start(settings, from_.snapshot_id, table_->metadata.head(kMain), warehouse_.clock());
    run_id_ = checkpoint.job_id();
    settings.erase("batch_rows");
    // Files that were written for another schema or spec cannot be resumed from.
    const Json identity = {settings, to_json(from_.schema()),
                           to_json(source_.columns().schema).at("fields"),
                           table_->metadata.default_spec_id};
    Staging staging(warehouse_, table_, sha256_hex(dump_json(identity)).substr(0, 12), from_,
                    request_.batch_rows);
    if (!is_published(staging, table_->metadata) && !still_has_rows(staging)) {
      stage(staging, checkpoint);
      publish(staging, verified_rows(staging));
    }
    checkpoint.complete(published_);
  }

 private:
  static TableMetadata preview_of(const TableDefinition& definition) {
    return {.format_version = 3,
            .default_spec_id = definition.spec.id,
            .default_sort_order_id = definition.order.id,
            .specs = {definition.spec},
            .sort_orders = {definition.order},
            .properties = definition.properties};
  }

  void check_name_mapping(const Table& table, const Schema& schema) const {
    const Fields& earlier = table.metadata.current_schema().fields;
    if (earlier == schema.fields) return;
    check_mapping_fits_files(
        ends_.engine, warehouse_.storage, table,
        mapping_after(name_mapping(table.metadata.properties), earlier, schema.fields));
  }

  [[nodiscard]] Error changed_meanwhile() const {
    return Error(std::format("another writer changed the definition of {} during the copy",
                             request_.destination.text()),
                 "nothing was published; copy again");
  }

  bool is_published(const Staging& staging, const TableMetadata& table) {
    const SnapshotId earlier = staging.find_published(
        table, request_.mode == CopyMode::Append && !request_.repeats, run_id_);
    if (earlier) pass_over(*earlier);
    return earlier.has_value();
  }

  // Where history has expired, or has a commit that took rows away, only the rows can tell.
  bool still_has_rows(const Staging& staging) {
    const SnapshotId earlier = staging.earlier_append();
    if (request_.mode != CopyMode::Append || request_.repeats || !earlier) return false;
    const int64_t missing = count_missing_rows(
        ends_, source_,
        plan_scan(warehouse_.storage, {table_, table_->metadata.head(kMain), schema_id_}));
    if (missing == rows_) return false;
    if (missing > 0)
      throw Error(Exit::Blocked,
                  std::format("{} got these rows in its snapshot {}, and still has {} of the {}",
                              request_.destination.text(), *earlier, with_commas(rows_ - missing),
                              with_commas(rows_)),
                  "--write-mode upsert or overwrite replaces them; --force appends them all again");
    pass_over(*earlier);
    return true;
  }

  void pass_over(int64_t earlier) {
    ends_.report.warn(
        std::format("{} got these rows in its snapshot {}, so nothing more was written; --force "
                    "appends them again",
                    request_.destination.text(), earlier));
    published_ = earlier;
  }

  void stage(Staging& staging, Checkpoint& checkpoint) {
    const std::vector<CopyBatch> batches = source_.batches();
    const Schema& schema = table_->metadata.schema(schema_id_);
    result_["resumed"] = staging.batches_done() > 0;
    int64_t rows_done = 0;
    for (const ScanTask& task : staging.rows(schema_id_).tasks) rows_done += task.file.record_count;
    for (const CopyBatch& batch : batches | std::views::drop(staging.batches_done())) {
      DuckDbSession session(ends_.engine, warehouse_.storage);
      source_.bind(session, "copied", &batch);
      const auto files = write_data_files(
          session,
          {std::format("copied AS q({})", sql::numbered("c", schema.fields.size())), schema.fields},
          {table_->metadata, schema});
      staging.add_batch(schema_id_, files);
      checkpoint.note_batch(staging.batches_done() - 1);
      for (const DataFile& file : files) rows_done += file.record_count;
      ends_.report.event("copy.progress", {{"rows_done", rows_done}, {"rows", rows_}});
    }
  }

  Scan verified_rows(const Staging& staging) {
    Scan staged = staging.rows(schema_id_);
    int64_t rows = 0;
    for (const ScanTask& task : staged.tasks) rows += task.file.record_count;
    std::string mismatch = rows == rows_ ? ""
                                         : std::format("the source has {}, and the copy {}",
                                                       counted(rows_, "row"), with_commas(rows));
    if (request_.verifies) {
      const Json& verification = result_["verification"] =
          verify_rows(ends_, source_, staged, "exact", 0);
      if (verification.at("matches") == false) mismatch = verification.at("details");
    }
    if (mismatch.empty()) return staged;
    commit_with_retry(warehouse_, [&](Transaction& transaction) {
      staging.remove(transaction, *warehouse_.catalog.load_table(table_->name));
    });
    throw Error(Exit::Blocked, "the copy does not match its source: " + mismatch,
                "nothing was published; copy again");
  }

  void publish(const Staging& staging, const Scan& staged) {
    // Read again, for the statistics that a scan leaves out.
    std::vector<DataFile> copied;
    if (staged.state.snapshot() != nullptr) {
      for (ManifestEntry& entry :
           live_entries(warehouse_.storage, staged.state.table->metadata, *staged.state.snapshot()))
        copied.push_back(std::move(entry.file));
    }
    std::ranges::reverse(copied);
    Strings leftovers;
    Displacement displaced;
    bool wrote = false;
    commit_with_retry(warehouse_, [&](Transaction& transaction) {
      const TablePtr now = warehouse_.catalog.load_table(table_->name);
      if (!now || now->metadata.uuid != table_->metadata.uuid) throw changed_meanwhile();
      const TableMetadata& table = now->metadata;
      leftovers = staging.remove(transaction, *now);
      wrote = false;
      if (is_published(staging, table)) return;
      if (table.current_schema_id != table_->metadata.current_schema_id ||
          table.default_spec_id != table_->metadata.default_spec_id)
        throw changed_meanwhile();
      displaced =
          displace_rows(ends_, request_, source_, {now, table.head(kMain), schema_id_}, staged);
      for (const DataFile& file : displaced.survivors) transaction.own_file(now->name, file.path);
      transaction.add(now->name,
                      {{AssertUuid{table.uuid}, AssertCurrentSchema{table.current_schema_id},
                        AssertDefaultSpec{table.default_spec_id}}});
      if (schema_id_ != table.current_schema_id) {
        check_name_mapping(*now, table.schema(schema_id_));
        transaction.change(*now).updates.emplace_back(SetCurrentSchema{schema_id_});
        transaction.change(*now).updates.append_range(name_mapping_updates(
            table.properties, table.current_schema(), table.schema(schema_id_)));
      }
      std::vector<DataFile> files = displaced.survivors;
      files.append_range(copied);
      wrote = !files.empty() || !displaced.removed.empty();
      if (!wrote) return;
      published_ = transaction
                       .add_snapshot(*now, {.parent_id = table.head(kMain),
                                            .files = files,
                                            .removed = displaced.removed,
                                            .schema_id = schema_id_,
                                            .summary = staging.published_summary(run_id_)})
                       .id;
      transaction.move_branch(*now, kMain, *published_);
      staging.note_published(transaction, *now, run_id_, request_.mode == CopyMode::Append,
                             *published_);
    });
    if (warehouse_.catalog.is_versioned()) leftovers.clear();
    parallel_for(
        leftovers.size(), [&](size_t i) { warehouse_.storage.remove(leftovers[i]); },
        warehouse_.storage.parallel_reads(table_->metadata.location));
    if (!wrote) return;
    const bool upserts = request_.mode == CopyMode::Upsert;
    result_.update(
        {{"rows_moved", rows_},
         {"bytes_moved", staged.bytes()},
         {"new_snapshots", Json::array({*published_})},
         {"rows_inserted", upserts ? std::max<int64_t>(rows_ - displaced.rows, 0) : rows_},
         {"rows_updated", upserts ? displaced.rows : 0},
         {"rows_removed", upserts ? 0 : displaced.rows}});
  }

  const CopyEnds& ends_;
  const Warehouse& warehouse_;
  const CopyRequest& request_;
  TableState from_;
  TablePtr table_;
  CopySource source_;
  Json& result_;
  int64_t rows_ = 0;
  int schema_id_ = 0;
  std::string run_id_;
  SnapshotId published_;
};

}  // namespace

TableState source_state(const CopyEnds& ends, const CopyRequest& request) {
  TableState state = TableState::at_ref(ends.source.catalog.load_table(request.source), kMain);
  if (!state.table)
    throw Error(std::format("there is no source table {}", request.source.text()),
                "check its name, namespace and catalog")
        .as("NoSuchTableError");
  if (!request.source_snapshot) return state;
  state.snapshot_id = request.source_snapshot;
  if (state.snapshot() == nullptr)
    throw Error(
        Exit::Usage,
        std::format("{} has no snapshot {}", request.source.text(), *request.source_snapshot),
        "it may have expired; reble log lists those on main");
  state.schema_id = state.snapshot()->schema_id.value_or(state.schema_id);
  return state;
}

void copy_table(const CopyEnds& ends, const CopyRequest& request, bool dry_run, Json& result) {
  result = {{"source", request.source.text()},
            {"destination", request.destination.text()},
            {"dry_run", dry_run},
            {"resumed", false},
            {"rows_moved", 0},
            {"bytes_moved", 0},
            {"new_snapshots", Json::array()},
            {"rows_inserted", 0},
            {"rows_updated", 0},
            {"rows_removed", 0}};
  Checkpoint checkpoint(request.checkpoint);
  TableState from = source_state(ends, request);
  checkpoint.check_job(
      job_settings(request, from, ends.destination.catalog.load_table(request.destination)));
  if (checkpoint.is_resumed()) {
    if (request.source_snapshot && request.source_snapshot != checkpoint.source_snapshot())
      throw checkpoint.refusal("is of another job, with another source snapshot",
                               "leave --source-snapshot out, or name another file");
    from.snapshot_id = checkpoint.source_snapshot();
    if (from.snapshot_id && from.snapshot() == nullptr)
      throw checkpoint.refusal(
          std::format("needs the source's snapshot {}, which has expired", *from.snapshot_id),
          "delete it to start afresh");
  }
  Copier copier(ends, request, from, result);
  copier.check();
  if (dry_run) return;
  make_folder(request.checkpoint.parent_path());
  copier.prepare();
  copier.run(checkpoint);
}

}  // namespace reble
