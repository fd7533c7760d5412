#include "increments/input_rows.h"

#include <format>

#include "diff/remainder.h"
#include "engine/duckdb/deletes.h"
#include "engine/duckdb/sql_text.h"
#include "increments/costs.h"
#include "increments/remote_queries.h"

namespace reble {
namespace {

// Below this, pairing rows off as they stream saves nothing.
constexpr int64_t kLeastPairedRows = 50'000;

int64_t rows_in(const Scan& scan) {
  int64_t rows = 0;
  for (const ScanTask& task : scan.tasks) rows += task.file.record_count;
  return rows;
}

int64_t rows_in(const std::vector<Scan>& scans) {
  int64_t rows = 0;
  for (const Scan& scan : scans) rows += rows_in(scan);
  return rows;
}

int64_t marks_in(const Scan& scan) {
  int64_t marks = 0;
  for (const ManifestEntry& entry : scan.deletes) marks += entry.file.record_count;
  return marks;
}

bool has_only_marks(const Scan& scan, const ScanTask& task) {
  return std::ranges::all_of(task.deletes, [&](uint32_t position) {
    return scan.deletes[position].file.content == Content::PositionDeletes;
  });
}

// The table's own schemas stay, since an equality delete may use any column.
TableState with_columns_read(const TableState& state, const QueryFacts& reader) {
  Schema schema{.id = -1, .fields = state.schema().fields};
  std::erase_if(schema.fields, [&](const Field& column) { return !reader.may_read(column.name); });
  if (schema.fields.size() == state.schema().fields.size()) return state;
  if (schema.fields.empty()) schema.fields.push_back(state.schema().fields.front());
  Table table = *state.table;
  table.metadata.schemas.push_back(schema);
  return {std::make_shared<Table>(std::move(table)), state.snapshot_id, schema.id};
}

Scan take_tasks(Scan& scan, const std::vector<size_t>& tasks) {
  Scan taken = part_of(scan, tasks);
  for (const size_t task : tasks | std::ranges::to<std::set>() | std::views::reverse)
    scan.tasks.erase(scan.tasks.begin() + std::ptrdiff_t(task));
  return taken;
}

}  // namespace

InputRows::InputRows(DuckDbSession& session, Strings given_spelling, const TableState& before,
                     const TableState& now, const QueryFacts& reader)
    : spelling(std::move(given_spelling)),
      session_(session),
      whole_(now),
      now_(with_columns_read(now, reader)),
      filter_(session.pruning(reader.filter_for(spelling))) {
  before_ = {now_.table, before.snapshot_id, now_.schema_id};
  delta_ = table_delta(session.storage(), before_, now_, filter_);
  may_change = !delta_.gained.empty() || !delta_.lost.empty();
  take_marked_files();
}

void InputRows::take_marked_files() {
  for (Scan& lost : delta_.lost) {
    for (Scan& gained : delta_.gained) {
      std::map<std::string, size_t> unpaired;
      for (const auto& [position, task] : std::views::enumerate(gained.tasks)) {
        if (has_only_marks(gained, task)) unpaired[task.file.path] = position;
      }
      std::vector<size_t> were;
      std::vector<size_t> are;
      for (const auto& [position, task] : std::views::enumerate(lost.tasks)) {
        if (!has_only_marks(lost, task) || !unpaired.contains(task.file.path)) continue;
        were.push_back(position);
        are.push_back(unpaired.extract(task.file.path).mapped());
      }
      if (!were.empty()) marked_.emplace_back(take_tasks(lost, were), take_tasks(gained, are));
    }
  }
  for (std::vector<Scan>* scans : {&delta_.lost, &delta_.gained})
    std::erase_if(*scans, [](const Scan& scan) { return scan.tasks.empty(); });
}

double InputRows::values() const {
  return static_cast<double>(std::max(rows_recorded(before_), rows_recorded(now_))) *
         static_cast<double>(fields().size());
}

double InputRows::changed_share() const {
  int64_t rows = std::abs(rows_in(delta_.gained) - rows_in(delta_.lost));
  for (const auto& [were, are] : marked_) rows += std::abs(marks_in(are) - marks_in(were));
  return static_cast<double>(rows) * static_cast<double>(fields().size()) / std::max(values(), 1.0);
}

double InputRows::rewritten_values() const {
  return static_cast<double>(rows_in(delta_.lost) + rows_in(delta_.gained)) *
         static_cast<double>(fields().size());
}

InputRows::View InputRows::view(const Workbench& bench, When when, const Filter& filter) {
  if (!may_change) when = When::Now;
  if (bench.mode == Workbench::Mode::Estimate) return {Workbench::new_name(), values()};
  Scan scan{.state = now_};
  if (bench.mode == Workbench::Mode::Run)
    scan = plan_scan(session_.storage(), when == When::Now ? now_ : before_,
                     {.parts = {filter_, session_.pruning(filter)}});
  Strings paths;
  for (const ScanTask& task : scan.tasks) paths.push_back(task.file.path);
  const auto [entry, is_new] = views_.try_emplace({when, std::move(paths)});
  if (is_new) {
    entry->second = {Workbench::new_name(),
                     static_cast<double>(rows_in(scan)) * static_cast<double>(fields().size())};
    if (bench.remote != nullptr) {
      bench.remote->bind_input(entry->second.name,
                               {whole_.table, scan.state.snapshot_id, whole_.schema_id}, fields());
      scan = {.state = now_};
    }
    session_.bind({entry->second.name}, scan);
  }
  return entry->second;
}

std::string InputRows::rows_of(const std::vector<Scan>& scans, int weight) {
  const std::string name = Workbench::new_name();
  session_.bind_union({name}, scans);
  return std::format("SELECT *, CAST({} AS BIGINT) FROM {}", weight, name);
}

// The rows that are deleted in `marked` and not in `unmarked`. Empty if there are none.
std::string InputRows::marked_rows(const Scan& marked, const Scan& unmarked, int weight) {
  const duck::Deletes more(session_.connection(), session_.storage(), marked);
  const duck::Deletes fewer(session_.connection(), session_.storage(), unmarked);
  Scan files{.state = with_metadata_columns(now_, {{kPositionFieldId, "pos"}})};
  std::vector<std::shared_ptr<Positions>> wanted;
  int64_t first = INT64_MAX;
  int64_t last = 0;
  for (size_t task = 0; task < marked.tasks.size(); ++task) {
    auto positions = std::make_shared<Positions>(more.of(task).without(fewer.of(task)));
    if (positions->count() == 0) continue;
    first = std::min(first, positions->first());
    last = std::max(last, positions->last());
    files.tasks.push_back({marked.tasks[task].file, marked.tasks[task].sequence_number});
    wanted.push_back(std::move(positions));
  }
  if (wanted.empty()) return {};
  const std::string name = Workbench::new_name();
  session_.bind({name}, files, name);
  return std::format(
      "SELECT {0}, CAST({1} AS BIGINT) FROM {2} AS t({0}, pos, file) WHERE pos BETWEEN {3} AND {4} "
      "AND NOT {5}",
      sql::numbered("c", fields().size()), weight, name, first, last,
      duck::lacks_position_sql(session_.connection(), std::move(wanted), "CAST(file AS UBIGINT)",
                               "pos"));
}

std::string InputRows::rewritten_rows(bool is_thrifty) {
  const auto counted = [&](const Scan& scan) {
    return counted_scan(session_.engine(), session_.storage(), scan);
  };
  if (rows_in(delta_.lost) >= kLeastPairedRows) {
    if (delta_.lost.size() == 1 && delta_.gained.size() == 1 &&
        bind_remainders(session_, counted(delta_.lost[0]), counted(delta_.gained[0]), {},
                        is_thrifty ? cost::kLargestRewrittenShare : 1)) {
      const std::string name = Workbench::new_name();
      session_.keep(name, R"(SELECT *, -1 AS w FROM "before" UNION ALL SELECT *, 1 FROM "after")",
                    fields().size());
      session_.rows("DROP TABLE before_rest; DROP TABLE after_rest");
      return std::format("SELECT {}, w FROM {}", sql::numbered("c", fields().size()), name);
    }
    if (is_thrifty && rewritten_values() > values() * cost::kLargestRewrittenShare)
      throw OverBudget();
  }
  return std::format("{} UNION ALL {}", rows_of(delta_.lost, -1), rows_of(delta_.gained, 1));
}

SignedRows InputRows::change(Workbench& bench, const TypedNames& columns, bool is_thrifty) {
  const bool is_rewritten = !delta_.lost.empty() && !delta_.gained.empty();
  const bool has_losses = may_lose();
  if (change_) return *change_;
  if (is_rewritten) bench.spend(rewritten_values() * cost::kPairing);
  if (bench.mode == Workbench::Mode::Estimate) return {Workbench::new_name(), has_losses};
  if (bench.mode == Workbench::Mode::Bind)
    return bench.keep_change(rows_of({{.state = now_}}, 1), columns, true);
  Strings parts;
  if (is_rewritten) {
    parts.push_back(rewritten_rows(is_thrifty));
  } else if (!delta_.lost.empty() || !delta_.gained.empty()) {
    parts.push_back(delta_.lost.empty() ? rows_of(delta_.gained, 1) : rows_of(delta_.lost, -1));
  }
  for (const auto& [were, are] : marked_) {
    parts.push_back(marked_rows(are, were, -1));
    parts.push_back(marked_rows(were, are, 1));
  }
  std::erase(parts, "");
  return change_.emplace(parts.empty()
                             ? SignedRows()
                             : bench.keep_change(join(parts, " UNION ALL "), columns, has_losses));
}

}  // namespace reble
