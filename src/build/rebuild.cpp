#include "build/contract.h"
#include "build/output_table.h"

// Runs the whole query, on any engine, and replaces the table's rows by its result.
namespace reble {

Attempt rebuild(const BuildJob& job) {
  // An edit on a branch is likely to be built again before any input changes.
  if (job.plan.may_keep_totals && job.view.record().transient) {
    if (auto written = rebuild_from_totals(job)) return std::move(*written);
  }
  const Model& model = job.model;
  Storage& storage = job.site.warehouse.storage;
  const auto session = open_session(job.site.engine, job.plan.engine, storage);
  job.bind_inputs(*session, model.facts);
  const Relation rows = stage_model(job.site.engine, *session, model, model.query);
  TableWrite write{.target = prepare_output(job, rows.columns)};
  write.added = session->write(rows, target_in(write.target));
  if (model.kind == ModelKind::Incremental) check_written_key(*session, storage, write, model.key);
  return Written{std::move(write)};
}

}  // namespace reble
