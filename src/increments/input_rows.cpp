#include "increments/input_rows.h"

#include <format>

#include "diff/remainder.h"
#include "engine/duckdb/sql_text.h"
#include "increments/costs.h"
#include "increments/remote_queries.h"
#include "increments/row_groups.h"

namespace reble {
namespace {

// Below this, pairing rows off as they stream saves nothing.
constexpr int64_t kLeastPairedRows = 50'000;

int64_t rows_in(const std::vector<Scan>& scans) {
  int64_t rows = 0;
  for (const Scan& scan : scans) rows += rows_in_files(scan);
  return rows;
}

int64_t marks_in(const Scan& scan) {
  int64_t marks = 0;
  for (const ManifestEntry& entry : scan.deletes) marks += entry.file.record_count;
  return marks;
}

// The table's own schemas stay, since an equality delete may use any column.
TableState with_columns_needed(const TableState& state, const Strings& spelling,
                               const QueryFacts& reader) {
  Schema schema{.id = -1, .fields = state.schema().fields};
  std::erase_if(schema.fields,
                [&](const Field& column) { return !reader.may_need(spelling, column.name); });
  if (schema.fields.size() == state.schema().fields.size()) return state;
  if (schema.fields.empty()) schema.fields.push_back(state.schema().fields.front());
  Table table = *state.table;
  table.metadata.schemas.push_back(schema);
  return {std::make_shared<Table>(std::move(table)), state.snapshot_id, schema.id};
}

}  // namespace

InputRows::InputRows(DuckDbSession& session, Strings given_spelling, const TableState& before,
                     const TableState& now, const QueryFacts& reader)
    : spelling(std::move(given_spelling)),
      session_(session),
      whole_(now),
      now_(with_columns_needed(now, spelling, reader)),
      filter_(session.pruning(reader.filter_for(spelling))) {
  before_ = {now_.table, before.snapshot_id, now_.schema_id};
  delta_ = table_delta(session.storage(), before_, now_, filter_);
  may_change = !delta_.gained.empty() || !delta_.lost.empty();
  for (Scan& lost : delta_.lost) {
    for (Scan& gained : delta_.gained) {
      if (MarkedFiles files = take_marked_files(lost, gained); !files.are.tasks.empty())
        marked_.push_back(std::move(files));
    }
  }
  for (std::vector<Scan>* scans : {&delta_.lost, &delta_.gained})
    std::erase_if(*scans, [](const Scan& scan) { return scan.tasks.empty(); });
}

double InputRows::values_in(int64_t rows) const {
  return static_cast<double>(rows) * static_cast<double>(fields().size());
}

double InputRows::values() const {
  return values_in(std::max(rows_recorded(before_), rows_recorded(now_)));
}

double InputRows::changed_share() const {
  int64_t rows = std::abs(rows_in(delta_.gained) - rows_in(delta_.lost));
  for (const auto& [were, are] : marked_) rows += std::abs(marks_in(are) - marks_in(were));
  return values_in(rows) / std::max(values(), 1.0);
}

double InputRows::rewritten_values() const {
  return values_in(rows_in(delta_.lost) + rows_in(delta_.gained));
}

double InputRows::cost_of_change() {
  if (!known_change.empty()) return 0;
  double cost =
      delta_.lost.empty() || delta_.gained.empty() ? 0 : rewritten_values() * cost::kPairing;
  for (const MarkedRows& own : marks() | std::views::keys) {
    for (const ScanTask& task : own.files.tasks)
      cost += values_in(std::min(own.last, task.file.record_count) - own.first) * cost::kPicking;
  }
  return cost;
}

InputRows::View InputRows::view(const Workbench& bench, When when, const Filter& filter) {
  if (!may_change) when = When::Now;
  if (bench.mode == Workbench::Mode::Estimate)
    return {std::format("{} {}", join(spelling), when == When::Now), values()};
  Scan scan{.state = now_};
  if (bench.mode == Workbench::Mode::Run)
    scan = plan_scan(session_.storage(), when == When::Now ? now_ : before_,
                     {.parts = {filter_, session_.pruning(filter)}});
  Strings paths;
  for (const ScanTask& task : scan.tasks) paths.push_back(task.file.path);
  const int64_t rows = rows_to_read(
      session_, scan, bench.remote == nullptr && bench.has_budget() ? filter : Filter());
  const auto [entry, is_new] = views_.try_emplace({when, std::move(paths), rows});
  if (is_new) {
    entry->second = {Workbench::new_name(), values_in(rows)};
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

const std::vector<InputRows::Marks>& InputRows::marks() {
  if (marks_) return *marks_;
  std::vector<Marks> all;
  for (const MarkedFiles& files : marked_) {
    auto [gone, back] = marked_rows(session_, files);
    gone.files.state = back.files.state = now_;
    if (gone.count > 0) all.emplace_back(std::move(gone), -1);
    if (back.count > 0) all.emplace_back(std::move(back), 1);
  }
  return marks_.emplace(std::move(all));
}

std::string InputRows::rewritten_rows(bool is_thrifty) {
  const auto counted = [&](const Scan& scan) {
    return counted_scan(session_.engine(), session_.storage(), scan);
  };
  if (rows_in(delta_.lost) >= kLeastPairedRows) {
    if (delta_.lost.size() == 1 && delta_.gained.size() == 1 &&
        bind_remainders(session_, counted(delta_.lost[0]), counted(delta_.gained[0]), {},
                        is_thrifty ? cost::kLargestDifferingShare : 1)) {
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
  const bool has_losses = may_lose();
  if (change_) return *change_;
  bench.spend(cost_of_change());
  if (bench.mode == Workbench::Mode::Estimate) return {Workbench::new_name(), has_losses};
  if (bench.mode == Workbench::Mode::Bind)
    return bench.keep_change(rows_of({{.state = now_}}, 1), columns, true);
  if (!known_change.empty()) return change_.emplace(bench.keep_change(known_change, columns, true));
  Strings parts;
  if (!delta_.lost.empty() && !delta_.gained.empty()) {
    parts.push_back(rewritten_rows(is_thrifty));
  } else if (!delta_.lost.empty() || !delta_.gained.empty()) {
    parts.push_back(delta_.lost.empty() ? rows_of(delta_.gained, 1) : rows_of(delta_.lost, -1));
  }
  for (const auto& [rows, weight] : marks())
    parts.push_back(
        std::format("SELECT *, CAST({} AS BIGINT) FROM ({})", weight, rows.select(session_)));
  return change_.emplace(parts.empty()
                             ? SignedRows()
                             : bench.keep_change(join(parts, " UNION ALL "), columns, has_losses));
}

std::optional<bool> InputRows::cancels_out() {
  if (marked_.empty()) return std::nullopt;
  Workbench bench(session_, Workbench::Mode::Run);
  return change(bench, columns_of(session_, fields()).value(), false).empty();
}

}  // namespace reble
