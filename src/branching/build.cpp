#include "branching/build.h"

#include <format>

#include "engine/data_writer.h"
#include "publish/provenance.h"
#include "publish/refs.h"
#include "publish/table_setup.h"

namespace reble {
namespace {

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

void commit_build(const Workspace& workspace, const BranchView& view, const PreparedTable& prepared,
                  const std::vector<DataFile>& files, const Provenance& provenance,
                  const Lease* lease) {
  const TableName& name = prepared.table->name;
  const BranchRecord& record = view.record();
  commit_or_remove(workspace.warehouse, files, [&](Transaction& transaction) {
    // Otherwise a run that outlives its branch would leave a ref that nothing owns.
    const State state = workspace.load_state();
    std::ignore = state.still_open(record);
    if (lease != nullptr) lease->check(state.table());
    state.assert_unchanged(transaction);

    const TablePtr table = view.catalog().reload(name);
    if (!table || table->metadata.uuid != prepared.table->metadata.uuid) {
      throw Error(std::format("table {} was dropped during the run", name.text()), "run again");
    }
    const bool unmoved = base_token(view.base(name)) == provenance.base;
    const Snapshot head = transaction.add_snapshot(
        *table, {.parent_id = (unmoved ? view.base(name) : view.anchored(name)).snapshot_id,
                 .mode = WriteMode::Replace,
                 .files = files,
                 .schema_id = prepared.schema_id,
                 .summary = provenance.to_summary()});
    set_branch_head(transaction, *table, record.name, head, workspace.settings.keep_refs_ms());
  });
  view.catalog().reload(name);
}

}  // namespace

Error in_model(const Model& model, const Error& error) {
  return std::string_view(error.what()).starts_with(model.query.origin)
             ? error
             : error.at(model.query.origin);
}

int64_t build_model(const Workspace& workspace, const BranchView& view, const Model& model,
                    const RunIdentity& run) {
  const BranchRecord& record = view.record();
  Provenance provenance{.model = model.name(),
                        .version = model.version,
                        .branch = record.name,
                        .run_id = run.run_id,
                        .changeset = run.changeset,
                        .base = view.anchor_token(model.table)};
  Session session(workspace.engine, workspace.warehouse.storage);
  int64_t input_bytes = 0;
  for (const auto& [spelling, table] : model.inputs) {
    const TableState state = read_input(view, table);
    input_bytes += session.bind_table(spelling, state, model.facts.filter_for(spelling));
    provenance.inputs[table.text()] = input_version(state, model.facts);
  }
  const Relation result = session.stage(model.query);
  check_output(model, result.columns, workspace.report);

  const PreparedTable prepared = prepare_table(
      workspace.warehouse, wish_for(model, result.columns, record), seed_summary(provenance));
  provenance.spec_id = prepared.spec_id;
  provenance.sort_order_id = prepared.sort_order_id;
  const TableMetadata& metadata = prepared.table->metadata;
  const auto files = write_data_files(
      session, result,
      {metadata, metadata.schema(prepared.schema_id), input_bytes, metadata.spec(prepared.spec_id),
       metadata.sort_order(prepared.sort_order_id)});
  commit_build(workspace, view, prepared, files, provenance, run.lease);

  int64_t rows = 0;
  for (const DataFile& file : files) rows += file.record_count;
  return rows;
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
      Session session(workspace.engine, workspace.warehouse.storage);
      for (const auto& [spelling, table] : model->inputs) {
        const auto output = outputs.find(table);
        session.bind_empty(spelling, output != outputs.end()
                                         ? output->second.value_or(Fields())
                                         : read_input(view, table).schema().fields);
      }
      if (model->query.columns_vary) {
        workspace.report.warn(std::format(
            "{} was not checked, since a PIVOT takes its columns from the rows", model->name()));
        continue;
      }
      const Fields columns = session.stage(model->query).columns;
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
