#include "build/binding.h"

#include <format>

#include "build/contract.h"
#include "build/engine_choice.h"
#include "build/memory/columns.h"
#include "build/output_table.h"
#include "build/seed.h"
#include "publish/departures.h"

namespace reble {

Error in_model(const Model& model, const Error& error) {
  return std::string_view(error.what()).starts_with(model.query.origin)
             ? error
             : error.at(model.query.origin);
}

Error refusal_of(const Model& model, const Reason& reason) {
  if (model.refusal) return *model.refusal;
  return {
      Exit::BadModel, std::format("{}: {}", model.query.origin, reason.words()),
      reason.cause == Cause::WouldForget
          ? std::format("keep the kind; or, to start over: reble run --full-refresh {}", model.name)
          : "add '-- engine: duckdb' to it"};
}

TableState read_input(const BranchView& view, const Model& reader, const TableName& table) {
  TableState state = view.read(table);
  if (!state.table && reader.render) return state;
  if (!state.table) throw Error(std::format("table {} does not exist", table.text()));
  refuse_retired(state);
  return state;
}

std::vector<BindFailure> bind_models(const BuildSite& site, const BranchView& view,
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
      site.report.warn(std::format("{} was not checked, since the columns of {} are unknown",
                                   model->name, input->label()));
      continue;
    }
    if (model->render) {
      site.report.warn(std::format(
          "{} was not checked, since its SQL is known only when it is built", model->name));
      continue;
    }
    try {
      if (model->refusal) throw Error(*model->refusal);
      if (model->kind == ModelKind::Seed) {
        const Fields columns = seed_columns(site, *model);
        check_output(site, view, *model, columns);
        outputs[model->table] = columns;
        continue;
      }
      const EngineKind engine = has_memory(model->kind)
                                    ? EngineKind::DuckDb
                                    : engine_to_build(site.engine.options(), *model);
      const auto session = open_session(site.engine, engine, site.warehouse.storage);
      ColumnsBySpelling inputs;
      for (const auto& [spelling, table] : model->inputs) {
        const auto output = outputs.find(table);
        inputs[spelling] = output != outputs.end()
                               ? output->second.value_or(Fields())
                               : read_input(view, *model, table).schema().fields;
        session->bind_empty(spelling, inputs[spelling]);
      }
      if (model->query.columns_vary) {
        site.report.warn(std::format(
            "{} was not checked, since a PIVOT takes its columns from the rows", model->name));
        continue;
      }
      const Fields columns =
          has_memory(model->kind)
              ? step_columns(site.engine, *session, *model, inputs, remembered_state(view, *model))
                    .stored
              : stage_model(site.engine, *session, *model, model->query).columns;
      check_output(site, view, *model, columns);
      outputs[model->table] = columns;
    } catch (const Error& error) {
      if (error.code() == Exit::Interrupted) throw;
      failures.push_back({model, in_model(*model, error)});
    }
  }
  return failures;
}

}  // namespace reble
