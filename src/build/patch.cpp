#include <format>

#include "build/changed_inputs.h"
#include "build/contract.h"
#include "build/maintenance.h"
#include "build/output_table.h"
#include "build/small_files.h"
#include "build/table_editor.h"
#include "diff/row_patch.h"
#include "engine/duckdb/database.h"
#include "engine/duckdb/sql_text.h"
#include "engine/duckdb/wide_rows.h"
#include "iceberg/marking.h"
#include "increments/increment.h"
#include "increments/row_groups.h"

// Brings an earlier build up to date from what its inputs have gained and lost.
namespace reble {
namespace {

// An increment should not pay for opening every file of its inputs.
std::pair<Fields, std::vector<size_t>> output_columns(const BuildJob& job) {
  DuckDbSession session(job.site.engine, job.site.warehouse.storage);
  for (const auto& [spelling, table] : job.model.inputs)
    session.bind_empty(spelling, job.view.read(table).schema().fields);
  const Fields stored = stage_model(job.site.engine, session, job.model, job.model.query).columns;
  const Fields given = job.model.contract.empty() ? stored : session.stage(job.model.query).columns;
  std::vector<size_t> sources;
  for (const Field& column : stored) {
    const Field& own = *find_named(given, column.name);
    // Its keys would not find their rows in the table.
    if (sql::type(own.type) != sql::type(column.type) && !can_promote(own.type, column.type))
      throw Obstacle({.words = "its contract changes the type of " + column.name});
    sources.push_back(&own - given.data());
  }
  return {stored, sources};
}

Reason finding_of(const RowEdits& edits) {
  using enum RowEdits::Method;
  switch (edits.method) {
    case NewRows: return {Cause::OnlyNewFiles};
    case ChangedRows: return {Cause::OnlyChangedFiles};
    case Keys: return {Cause::OnlyGroups, join(edits.key_columns), edits.keys};
    case FromKept: return {Cause::FromKeptRows};
    case KeptAnew: return {Cause::RowsKeptAnew};
  }
  std::unreachable();
}

class Patcher {
 public:
  Patcher(const BuildJob& job, PreparedTable prepared, TableState start, Provenance build)
      : job_(job),
        session_(job.site.engine, job.site.warehouse.storage),
        prepared_(std::move(prepared)),
        start_(std::move(start)),
        build_(std::move(build)) {
    session_.stage({.sql = "SELECT 1", .options = job.model.query.options});
  }

  Attempt patch(std::vector<size_t> sources) {
    auto inputs = inputs_since(session_, job_, build_);
    if (!inputs) return std::unexpected(inputs.error());
    if (build_.day == job_.provenance.day && std::ranges::none_of(*inputs, &InputRows::may_change))
      return Written{{.target = prepared_, .start = start_, .kept = build_.kept},
                     {{Cause::NoRowChanged}}};
    const bool is_thrifty = job_.site.increments.use_for(job_.model) == IncrementUse::Auto;
    Increment increment(
        session_, job_.model.query, std::move(*inputs),
        {is_thrifty, job_.plan.is_large, build_.day, job_.provenance.day, job_.plan.engine});
    if (const Model* reader = reader_of_order(job_.model);
        reader != nullptr && increment.is_sorted())
      return std::unexpected(Reason{Cause::OrderIsRead, reader->name});
    const Scan files = plan_scan(session_.storage(), start_);
    const StoredTable table = stored_table(files, std::move(sources));
    const RowEdits edits = increment.derive(table);
    Written written{write(edits, files), {finding_of(edits)}};
    if (edits.whole) {
      if (edits.method != RowEdits::Method::KeptAnew) written.findings.clear();
      written.findings.push_back({Cause::ComputedWhole, in_words(job_.model, *edits.whole)});
    }
    try {
      if (job_.model.kind == ModelKind::Incremental) check_key(written.write, edits.added);
      written.change = hand_on(edits, written.write);
      written.write.kept = increment.store_kept(prepared_.table->metadata);
    } catch (const Error&) {
      written.write.remove_files(session_.storage());
      throw;
    }
    return written;
  }

 private:
  StoredTable stored_table(const Scan& files, std::vector<size_t> sources) {
    const Fields& columns = start_.schema().fields;
    const auto width = static_cast<double>(columns.size());
    StoredTable table{.metadata = &prepared_.table->metadata,
                      .columns = columns,
                      .sources = std::move(sources),
                      .kept = build_.kept};
    for (const ScanTask& task : files.tasks) {
      table.rows += task.file.record_count;
      if (!is_worth_marking(prepared_.table->metadata, files, task, 1))
        table.rewritten_values += static_cast<double>(task.file.record_count) * width;
    }
    table.bind = [this, width](const Filter& filter, bool is_costed) {
      editor_.emplace(session_, prepared_, start_, filter);
      const std::string name = Workbench::new_name();
      session_.create_view({name}, "FROM " + editor_->rows());
      const int64_t rows = rows_to_read(session_, editor_->scan(), is_costed ? filter : Filter());
      return InputRows::View{name, static_cast<double>(rows) * width};
    };
    return table;
  }

  TableWrite write(const RowEdits& edits, const Scan& files) {
    if (edits.added.empty()) return {.target = prepared_, .start = start_};
    if (edits.doomed.empty())
      editor_.emplace(session_, prepared_, start_, Filter{.op = Filter::Op::Any});
    if (!session_.rows(std::format("FROM ({}) LIMIT 1", edits.added)).empty())
      editor_->fold(files_to_fold(files));
    return editor_->write(edits.doomed, edits.added, TableEditor::Removal::Mark);
  }

  // New files alone are as quick to read.
  std::string hand_on(const RowEdits& edits, const TableWrite& write) {
    const bool only_adds =
        write.removed.empty() && std::ranges::all_of(write.added, [](const DataFile& file) {
          return file.content == Content::Data;
        });
    if (only_adds || job_.model.children.empty() ||
        start_.schema().fields.size() > duck::kWidestPlainTable)
      return {};
    return job_.known_changes.keep(
        session_, std::format("SELECT *, CAST(1 AS BIGINT) AS w FROM ({}){}", edits.added,
                              edits.lost.empty() ? "" : " UNION ALL " + edits.lost));
  }

  void check_key(const TableWrite& write, const std::string& added) {
    if (!added.empty())
      check_added_keys(session_, files_after(session_.storage(), write), added, job_.model.key);
  }

  const BuildJob& job_;
  DuckDbSession session_;
  PreparedTable prepared_;
  TableState start_;
  Provenance build_;
  std::optional<TableEditor> editor_;
};

}  // namespace

Attempt patch(const BuildJob& job) {
  try {
    auto [columns, sources] = output_columns(job);
    const PreparedTable prepared = prepare_output(job, columns);
    const TableState start = job.state_at(job.plan.starts.at(0));
    const std::optional<Provenance> build = provenance_of(start);
    if (!build || start.schema_id != prepared.schema_id || build->spec_id != prepared.spec_id)
      return std::unexpected(Reason{Cause::ShapeChanged});
    return Patcher(job, prepared, start, *build).patch(std::move(sources));
  } catch (const Obstacle& obstacle) {
    return std::unexpected(Reason{Cause::Construct, in_words(job.model, obstacle.finding)});
  } catch (const OverBudget&) {
    return std::unexpected(Reason{Cause::CostsMore});
  } catch (const RowsMissing&) {
    return std::unexpected(Reason{Cause::RowsMissing});
  } catch (const duck::SqlError& error) {
    const std::string problem = split(error.what(), '\n').front();
    if (is_beyond_the_rules(error)) return std::unexpected(Reason{Cause::NotUnderstood, problem});
    // An increment joins new rows with old ones, which can fail a cast that no full build meets. So
    // the full build is the judge, and any error of the model's own is raised there, at its line.
    if (std::ranges::contains(Strings{"Conversion", "Invalid Input", "Out of Range"},
                              error.kind()) &&
        !error.may_be_damage())
      return std::unexpected(Reason{Cause::ValueFailed});
    throw Error(std::format("its increment failed: {}", error.what()),
                error.hint().empty() ? "to build it in full: --incremental never" : error.hint());
  }
}

}  // namespace reble
