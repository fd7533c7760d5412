#include "branching/inline_models.h"

#include <format>

#include "build/output_table.h"
#include "project/project_query.h"
#include "project/recorded_model.h"
#include "project/view_inputs.h"
#include "publish/provenance.h"
#include "publish/refs.h"

namespace reble {
namespace {

// Those that the state's rows were built with. None where that is not recorded.
Definitions definitions_of_build(const TableState& state, const Definitions& today) {
  const auto built = provenance_of(state);
  if (!built) return {};
  return read_recorded(recorded_sql(state.table->metadata, built->version.source_hash), today)
      .definitions;
}

}  // namespace

bool was_published_inline(const BranchView& view, const Model& model) {
  return std::ranges::any_of(model.children, [&](const Model* reader) {
    return definitions_of_build(view.base(reader->table), {})
               .find_inline({model.table.space, model.table.name}) != nullptr;
  });
}

InlineRows::InlineRows(const Workspace& workspace, const BranchView& view, const Model& model)
    : workspace_(workspace),
      view_(view),
      model_(model),
      scratch_(view.catalog(), workspace.engine.options()) {}

TableState InlineRows::on_branch() {
  const ReadQuery read = model_.is_from_dbt()
                             ? ReadQuery{model_.query, model_.facts}
                             : read_query(workspace_.engine, workspace_.sources.definitions(),
                                          model_.text(), model_.query.origin);
  return write(read, [&](const TableName& table) { return view_.read(table); });
}

TableState InlineRows::among(const Tables& tables) {
  const Definitions& today = workspace_.sources.definitions();
  for (const Model* reader : model_.children) {
    Definitions then = definitions_of_build(
        view_.catalog().table(reader->table) ? tables(reader->table) : TableState(), today);
    const DefinitionPtr own = then.find_inline({model_.table.space, model_.table.name});
    if (!own) continue;
    if (model_.is_from_dbt()) {
      const auto earlier = workspace_.git().read_earlier(own->text, model_.name);
      if (!earlier) continue;
      return write({earlier->query, earlier->facts}, tables);
    }
    // A by_time reader records no values for start and end.
    for (const DefinitionPtr& value : today.all(Definition::Kind::Variable)) {
      if (!then.find(value->kind, value->name)) then.set(value);
    }
    const ReadQuery read =
        read_query(workspace_.engine, then, own->text, "the published SQL of " + model_.name);
    return write(read, tables);
  }
  if (view_.catalog().table(model_.table)) {
    if (TableState stored = tables(model_.table); provenance_of(stored)) return stored;
  }
  const auto before = workspace_.git().model_before(model_);
  return before ? write({before->query, before->facts}, tables) : TableState();
}

// Both sides are one table's, so that a column of one name has one id.
TableState InlineRows::write(ReadQuery read, const Tables& tables) {
  read = ViewInputs(workspace_.engine, workspace_.warehouse.catalog, workspace_.project().names())
             .written_out(std::move(read));
  const QueryFacts& facts = read.facts;
  const UserQuery& query = read.query;
  const Warehouse scratch{scratch_, workspace_.warehouse.storage, workspace_.warehouse.clock};
  const auto session = open_session(workspace_.engine, EngineKind::DuckDb, scratch.storage);
  for (const auto& [spelling, table] : resolve_inputs(facts, workspace_.project().names())) {
    const TableState state = view_.catalog().table(table) ? tables(table) : TableState();
    if (!state.table)
      throw Error(std::format("{} reads {}, which does not exist", query.origin, table.text()),
                  "reble run builds it, if it is a model's");
    session->bind_table(spelling, state, facts.filter_for(spelling));
  }
  const Relation rows = session->stage(query);
  scratch_.open(model_.table);
  const std::string side = std::format("side_{}", ++sides_);
  const PreparedTable prepared = prepare_table(
      scratch, {model_.table, rows.columns, LayoutTerms(), LayoutTerms(), "side_1", side}, {});
  const std::vector<DataFile> files = session->write(rows, target_in(prepared));
  commit_with_retry(scratch, [&](Transaction& transaction) {
    const TablePtr table = scratch_.load_table(model_.table);
    const Snapshot head = transaction.add_snapshot(
        *table,
        {.parent_files = ParentFiles::Drop, .files = files, .schema_id = prepared.schema_id});
    set_branch_head(transaction, *table, side, head, kMillisPerDay);
  });
  return TableState::at_ref(scratch_.load_table(model_.table), side);
}

}  // namespace reble
