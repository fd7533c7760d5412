#include "increments/row_groups.h"

#include <format>

#include "engine/duckdb/database.h"
#include "engine/duckdb/sql_text.h"
#include "engine/duckdb/table_files.h"

namespace reble {
namespace {

// A smaller file is read in about the time that its footer takes.
constexpr int64_t kLeastExaminedRows = 250'000;

struct RowGroup {
  int64_t rows = 0;
  std::map<std::string, std::pair<std::string, std::string>> bounds;  // By column, as text.
};

using RowGroups = std::shared_ptr<const std::vector<RowGroup>>;

struct KnownRowGroups : duck::KnownFooters<RowGroups> {
  explicit KnownRowGroups(Engine& /*engine*/) {}
};

RowGroups row_groups_of(DuckDbSession& session, const DataFile& file) {
  auto& known = session.engine().shared<KnownRowGroups>();
  if (const auto found = known.find(file.path)) return *found;
  const auto groups = std::make_shared<std::vector<RowGroup>>();
  for (const Json& row : session.rows(std::format(
           "SELECT row_group_id, row_group_num_rows, path_in_schema, stats_min_value, "
           "stats_max_value FROM parquet_metadata({})",
           sql::path(duck::engine_path(session.connection(), session.storage(), file.path))))) {
    groups->resize(std::max(groups->size(), row[0].get<size_t>() + 1));
    RowGroup& group = groups->at(row[0]);
    group.rows = row[1];
    if (row[3].is_string() && row[4].is_string()) group.bounds[row[2]] = {row[3], row[4]};
  }
  known.remember(file.path, groups);
  return groups;
}

bool may_hold(const RowGroup& group, const Filter& filter) {
  const auto holds = [&](const Filter& part) { return may_hold(group, part); };
  if (filter.op == Filter::Op::All) return std::ranges::all_of(filter.parts, holds);
  if (filter.op == Filter::Op::Any) return std::ranges::any_of(filter.parts, holds);
  const auto bounds = group.bounds.find(filter.column);
  if (bounds == group.bounds.end()) return true;
  const auto in_order = [&](const std::string& low, const std::string& high) {
    return filter.literal_kind == Kind::String
               ? low <= high
               : std::strtod(low.c_str(), nullptr) <= std::strtod(high.c_str(), nullptr);
  };
  return (filter.op == Filter::Op::GreaterOrEqual ||
          in_order(bounds->second.first, filter.literal)) &&
         (filter.op == Filter::Op::LessOrEqual || in_order(filter.literal, bounds->second.second));
}

}  // namespace

int64_t rows_to_read(DuckDbSession& session, const Scan& scan, const Filter& filter) {
  int64_t rows = 0;
  for (const ScanTask& task : scan.tasks) {
    if (filter.parts.empty() || task.file.record_count < kLeastExaminedRows ||
        !same_name(task.file.format, "parquet")) {
      rows += task.file.record_count;
      continue;
    }
    const RowGroups groups = row_groups_of(session, task.file);
    for (const RowGroup& group : *groups) rows += may_hold(group, filter) ? group.rows : 0;
  }
  return rows;
}

}  // namespace reble
