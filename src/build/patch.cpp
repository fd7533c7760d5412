#include "build/input_changes.h"
#include "build/output_table.h"
#include "diff/row_patch.h"

// Brings an earlier build up to date from what its inputs have gained and lost.
namespace reble {
namespace {

Reason patch_by_row(RowPatch& patch, InputChanges& changes, const UserQuery& query) {
  patch.add(changes.query_over({&TableDelta::gained}, query));
  if (changes.has_lost_rows() || changes.shape().has_fixed_rows)
    patch.take_away(changes.query_over({&TableDelta::lost}, query));
  return {changes.has_lost_rows() ? Cause::OnlyChangedFiles : Cause::OnlyNewFiles};
}

Reason patch_by_group(RowPatch& patch, InputChanges& changes, DuckDbSession& session,
                      const BuildJob& job, const Fields& columns) {
  const IncrementShape& shape = changes.shape();
  const int64_t groups =
      patch.clear_groups(changes.query_over({&TableDelta::gained, &TableDelta::lost},
                                            {shape.unfiltered_sql, job.model.query.origin}),
                         shape.group_columns);
  job.bind_inputs(session, job.model.facts);
  patch.add(session.stage(job.model.query));
  Strings names;
  for (const size_t column : shape.group_columns) names.push_back(columns[column].name);
  return {Cause::OnlyGroups, join(names), groups};
}

Attempt write_patch(DuckDbSession& session, const BuildJob& job, const PreparedTable& prepared,
                    const TableState& start, const Provenance& build) {
  const WriteTarget target = target_in(prepared);
  auto changes = InputChanges::since(session, job, build, target.schema.fields);
  if (!changes) return std::unexpected(changes.error());
  if (changes->empty()) return Written{{prepared, start}, {{Cause::NoRowChanged}}};
  RowPatch patch(session, start, target, job.model.key);
  const Reason method = changes->shape().group_columns.empty()
                            ? patch_by_row(patch, *changes, job.model.query)
                            : patch_by_group(patch, *changes, session, job, target.schema.fields);
  FilePatch files = patch.write();
  return Written{{prepared, start, std::move(files.added), std::move(files.removed)}, {method}};
}

}  // namespace

Attempt patch(const BuildJob& job) {
  DuckDbSession session(job.site.engine, job.site.warehouse.storage);
  // An increment should not pay for opening every file of its inputs.
  for (const auto& [spelling, table] : job.model.inputs)
    session.bind_empty(spelling, job.view.read(table).schema().fields);
  const PreparedTable prepared = prepare_output(job, session.stage(job.model.query).columns);
  const TableState start = job.state_at(job.plan.starts.at(0));
  const std::optional<Provenance> build = provenance_of(start);
  if (!build || start.schema_id != prepared.schema_id || build->spec_id != prepared.spec_id)
    return std::unexpected(Reason{Cause::ShapeChanged});
  try {
    return write_patch(session, job, prepared, start, *build);
  } catch (const RepeatedKey&) {
    throw;
  } catch (const Error& error) {
    // A row that has since been deleted can fail a cast, say, and a full build never sees it.
    if (error.code() == Exit::Interrupted) throw;
    return std::unexpected(Reason{Cause::IncrementFailed, split(error.what(), '\n').front()});
  }
}

}  // namespace reble
