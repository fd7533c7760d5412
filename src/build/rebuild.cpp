#include "build/output_table.h"
#include "diff/row_patch.h"

// Runs the whole query, on any engine, and replaces the table's rows by its result.
namespace reble {
namespace {

// Rows that fill several files stay in order only by a second write, and a diff repays that.
constexpr int64_t kMaxBytesInOrder = int64_t{4} << 30;

// Deletes the files if it throws.
void check_written_key(EngineSession& session, Storage& storage, const TableWrite& write,
                       const Strings& key) {
  Scan written{.state = {write.target.table, std::nullopt, write.target.schema_id}};
  for (const DataFile& file : write.added) written.tasks.push_back({file});
  try {
    check_key_is_unique(session, written, key);
  } catch (const Error&) {
    for (const DataFile& file : write.added) storage.remove(file.path);
    throw;
  }
}

}  // namespace

Attempt rebuild(const BuildJob& job) {
  const Model& model = job.model;
  Storage& storage = job.site.warehouse.storage;
  const auto session = open_session(job.site.engine, job.plan.engine, storage);
  int64_t input_bytes = 0;
  for (const auto& [spelling, table] : model.inputs)
    input_bytes +=
        session->bind_table(spelling, job.view.read(table), model.facts.filter_for(spelling));
  const Relation rows = session->stage(model.query);
  TableWrite write{.target = prepare_output(job, rows.columns)};
  WriteTarget target = target_in(write.target);
  if (input_bytes > kMaxBytesInOrder) target.expected_bytes = input_bytes;
  write.added = session->write(rows, target);
  if (model.kind == ModelKind::Incremental) check_written_key(*session, storage, write, model.key);
  return Written{std::move(write)};
}

}  // namespace reble
