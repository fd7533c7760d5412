#include "branching/build.h"

#include <format>

#include "branching/citation.h"
#include "branching/engine_choice.h"
#include "branching/increment.h"
#include "branching/staleness.h"
#include "engine/data_writer.h"
#include "publish/promote_log.h"
#include "publish/provenance.h"
#include "publish/refs.h"
#include "publish/restate.h"
#include "publish/table_setup.h"

namespace reble {
namespace {

// Every reader of a table loads its metadata, so generated SQL of any length cannot go there.
constexpr size_t kMaxRecordedSql = 100'000;

// Rows that fill several files stay in order only by a second write, and a diff repays that.
constexpr int64_t kMaxBytesInOrder = int64_t{4} << 30;

TableState read_input(const BranchView& view, const TableName& table) {
  TableState state = view.read(table);
  if (!state.table) throw Error(std::format("table {} does not exist", table.text()));
  return state;
}

void check_output(const Model& model, const Fields& columns, Report& report) {
  for (const std::string& key : model.header.key) {
    if (find_named(columns, key) == nullptr)
      report.warn(std::format("{}: the key {} is not a column, so diff will fail",
                              model.query.origin, key));
  }
  try {
    check_storable(columns);
  } catch (const Error& error) {
    throw error.at(std::format("{}: table {}", model.query.origin, model.table.text()));
  }
}

TableWish wish_for(const Model& model, const Fields& columns, const BranchRecord& record) {
  return {model.table,          columns,         model.header.partition_by,
          model.header.sort_by, record.base_ref, record.name};
}

Provenance provenance_for(const Workspace& workspace, const BranchView& view, const Model& model,
                          const RunIdentity& run) {
  Provenance provenance{.model = model.name(),
                        .version = model.version,
                        .branch = view.record().name,
                        .run_id = run.run_id,
                        .changeset = run.changeset,
                        .base = view.anchor_token(model.table),
                        .files = versions_of_files(workspace, model),
                        .day = day_read_by(workspace, model),
                        .author = run.author,
                        .commit = cite(workspace, run.commit, {&model}),
                        .promote = promote_id(view.record())};
  const TablePtr table = view.catalog().table(model.table);
  const auto promoted = table ? last_promoted(table->metadata) : std::nullopt;
  const bool is_recorded = promoted && !promoted->sql.empty() &&
                           promoted->version.source_hash == model.version.source_hash;
  if (!is_recorded && model.query.as_written().size() <= kMaxRecordedSql)
    provenance.sql = model.query.as_written();
  for (const Input& input : model.inputs)
    provenance.inputs[input.table.text()] =
        input_version(read_input(view, input.table), model.facts);
  return provenance;
}

// Points the branch at the snapshot that `add_snapshot` adds to the table as it then is.
void commit_build(const Workspace& workspace, const BranchView& view, const Table& known,
                  std::span<const DataFile> files, const RunIdentity& run,
                  const std::function<Snapshot(Transaction&, const TablePtr&)>& add_snapshot) {
  const BranchRecord& record = view.record();
  commit_or_remove(workspace.warehouse, files, [&](Transaction& transaction) {
    const TablePtr table = view.catalog().reload(known.name);
    if (!table || table->metadata.uuid != known.metadata.uuid) {
      throw Error(std::format("table {} was dropped during the run", known.name.text()),
                  "run again");
    }
    const Snapshot head = add_snapshot(transaction, table);
    set_branch_head(transaction, *table, record.name, head, workspace.settings.keep_refs_ms());

    // Otherwise a run that outlives its branch would leave a ref that nothing owns.
    const auto state = view.catalog().latest_state();
    std::ignore = state->still_open(record);
    if (run.lease != nullptr) run.lease->check(state->table());
    state->assert_unchanged(transaction);
  });
  view.catalog().reload(known.name);
}

// Deletes the files if it throws.
void check_written_key(EngineSession& session, Storage& storage, const PreparedTable& prepared,
                       const std::vector<DataFile>& files, const Strings& key) {
  Scan written{.state = {prepared.table, std::nullopt, prepared.schema_id}};
  for (const DataFile& file : files) written.tasks.push_back({file});
  try {
    check_key_is_unique(session, written, key);
  } catch (const Error&) {
    for (const DataFile& file : files) storage.remove(file.path);
    throw;
  }
}

}  // namespace

Error in_model(const Model& model, const Error& error) {
  return std::string_view(error.what()).starts_with(model.query.origin)
             ? error
             : error.at(model.query.origin);
}

Built build_model(const Workspace& workspace, const BranchView& view, const Model& model,
                  const RunIdentity& run, const std::string& why_in_full) {
  Provenance provenance = provenance_for(workspace, view, model, run);
  const EngineKind engine = engine_to_build(workspace, view, model);
  if (engine != EngineKind::DuckDb) provenance.engine = name_of(engine);
  const auto session = open_session(workspace.engine, engine, workspace.warehouse.storage);
  auto* duckdb = dynamic_cast<DuckDbSession*>(session.get());
  int64_t input_bytes = 0;
  const auto stage = [&](bool with_rows) {
    for (const auto& [spelling, table] : model.inputs) {
      if (with_rows) {
        input_bytes +=
            session->bind_table(spelling, view.read(table), model.facts.filter_for(spelling));
      } else {
        session->bind_empty(spelling, view.read(table).schema().fields);
      }
    }
    return session->stage(model.query);
  };
  // An increment should not pay for opening every file of its inputs.
  const bool may_be_increment =
      duckdb != nullptr && model.header.is_incremental() && !model.query.columns_vary;
  const Relation result = stage(!may_be_increment);
  check_output(model, result.columns, workspace.report);

  const PreparedTable prepared =
      prepare_table(workspace.warehouse, wish_for(model, result.columns, view.record()),
                    placeholder_summary(provenance));
  provenance.spec_id = prepared.spec_id;
  provenance.sort_order_id = prepared.sort_order_id;
  const TableMetadata& metadata = prepared.table->metadata;
  WriteTarget target{metadata, metadata.schema(prepared.schema_id), 0,
                     metadata.spec(prepared.spec_id), metadata.sort_order(prepared.sort_order_id)};
  SnapshotRequest request{.parent_files = ParentFiles::Drop,
                          .schema_id = prepared.schema_id,
                          .summary = provenance.to_summary()};
  Built built;
  std::vector<DataFile> files;
  if (model.header.is_incremental() && duckdb == nullptr) {
    built.remark = "it runs on Spark";
  } else if (const TableState parent = view.parent_of_build(model.table);
             model.header.is_incremental() && rows_version(parent) != 0) {
    auto increment = why_in_full.empty() ? write_increment(*duckdb, view, model, parent, target)
                                         : std::unexpected(why_in_full);
    built = {.is_incremental = increment.has_value(),
             .remark = increment ? increment->method : increment.error()};
    if (increment) {
      files = std::move(increment->files.added);
      request.parent_files = ParentFiles::Keep;
      request.parent_id = parent.snapshot_id;
      request.removed = std::move(increment->files.removed);
      if (files.empty() && request.removed.empty())
        request.summary[kSameRowsKey] = std::to_string(rows_version(parent));
    }
  }
  if (!built.is_incremental) {
    const Relation rows = may_be_increment ? stage(true) : result;
    if (input_bytes > kMaxBytesInOrder) target.expected_bytes = input_bytes;
    files = session->write(rows, target);
    if (model.header.is_incremental())
      check_written_key(*session, workspace.warehouse.storage, prepared, files, model.header.key);
  }
  request.files = files;
  commit_build(workspace, view, *prepared.table, files, run,
               [&](Transaction& transaction, const TablePtr& table) {
                 if (!built.is_incremental)
                   request.parent_id = view.parent_of_build(model.table).snapshot_id;
                 return transaction.add_snapshot(*table, request);
               });
  for (const DataFile& file : files) built.rows += file.record_count;
  return built;
}

void keep_build(const Workspace& workspace, const BranchView& view, const Model& model,
                const RunIdentity& run, const EarlierBuild& earlier) {
  Provenance provenance = provenance_for(workspace, view, model, run);
  provenance.spec_id = earlier.provenance.spec_id;
  provenance.sort_order_id = earlier.provenance.sort_order_id;
  commit_build(workspace, view, *earlier.state.table, {}, run,
               [&](Transaction& transaction, const TablePtr& table) {
                 const TableState rows{table, earlier.state.snapshot_id, earlier.state.schema_id};
                 if (rows.snapshot() == nullptr)
                   throw Error("its earlier build expired during the run", "run again");
                 return restate(transaction, workspace.warehouse.storage, rows,
                                view.parent_of_build(model.table).snapshot_id,
                                provenance.to_summary());
               });
}

std::vector<BindFailure> bind_models(const Workspace& workspace, const BranchView& view,
                                     const ModelList& models) {
  std::vector<BindFailure> failures;
  // Empty for a model whose columns cannot be known, which spares its descendants false errors.
  std::map<TableName, std::optional<Fields>> outputs;
  for (const Model* model : models) {
    outputs[model->table] = std::nullopt;
    const auto unknown = [&](const Input& input) {
      return outputs.contains(input.table) && !outputs[input.table];
    };
    if (const auto input = std::ranges::find_if(model->inputs, unknown);
        input != model->inputs.end()) {
      workspace.report.warn(std::format("{} was not checked, since the columns of {} are unknown",
                                        model->name(), input->table.name));
      continue;
    }
    try {
      const auto session = open_session(workspace.engine, engine_to_build(workspace, view, *model),
                                        workspace.warehouse.storage);
      for (const auto& [spelling, table] : model->inputs) {
        const auto output = outputs.find(table);
        session->bind_empty(spelling, output != outputs.end()
                                          ? output->second.value_or(Fields())
                                          : read_input(view, table).schema().fields);
      }
      if (model->query.columns_vary) {
        workspace.report.warn(std::format(
            "{} was not checked, since a PIVOT takes its columns from the rows", model->name()));
        continue;
      }
      const Fields columns = session->stage(model->query).columns;
      check_output(*model, columns, workspace.report);
      plan_table(workspace.warehouse.storage, view.catalog().table(model->table),
                 wish_for(*model, columns, view.record()));
      outputs[model->table] = columns;
    } catch (const Error& error) {
      if (error.code() == Exit::Interrupted) throw;
      failures.push_back({model, in_model(*model, error)});
    }
  }
  return failures;
}

}  // namespace reble
