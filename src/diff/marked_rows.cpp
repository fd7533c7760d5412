#include "diff/marked_rows.h"

#include <format>
#include <ranges>
#include <set>

#include "base/ids.h"
#include "engine/duckdb/deletes.h"
#include "engine/duckdb/sql_text.h"

namespace reble {
namespace {

bool has_only_marks(const Scan& scan, const ScanTask& task) {
  return std::ranges::all_of(task.deletes, [&](uint32_t position) {
    return scan.deletes[position].file.content == Content::PositionDeletes;
  });
}

Scan take_tasks(Scan& scan, const std::vector<size_t>& tasks) {
  Scan taken = part_of(scan, tasks);
  for (const size_t task : tasks | std::ranges::to<std::set>() | std::views::reverse)
    scan.tasks.erase(scan.tasks.begin() + std::ptrdiff_t(task));
  return taken;
}

}  // namespace

MarkedFiles take_marked_files(Scan& before, Scan& after) {
  std::map<std::string, size_t> unpaired;
  for (const auto& [position, task] : std::views::enumerate(after.tasks)) {
    if (has_only_marks(after, task)) unpaired[task.file.path] = position;
  }
  std::vector<size_t> were;
  std::vector<size_t> are;
  for (const auto& [position, task] : std::views::enumerate(before.tasks)) {
    if (!has_only_marks(before, task) || !unpaired.contains(task.file.path)) continue;
    were.push_back(position);
    are.push_back(unpaired.extract(task.file.path).mapped());
  }
  return {take_tasks(before, were), take_tasks(after, are)};
}

std::string MarkedRows::select(DuckDbSession& session) const {
  const std::string name = "__reble_marked_" + random_hex(12);
  session.bind({name},
               {with_metadata_columns(files.state, {{kPositionFieldId, "pos"}}), files.tasks, {}},
               name);
  return std::format(
      "SELECT {0} FROM {1} AS t({0}, pos, file) WHERE pos BETWEEN {2} AND {3} AND NOT {4}",
      sql::numbered("c", files.state.schema().fields.size()), name, first, last,
      duck::lacks_position_sql(session.connection(), positions, "CAST(file AS UBIGINT)", "pos"));
}

std::array<MarkedRows, 2> marked_rows(DuckDbSession& session, const MarkedFiles& files) {
  const duck::Deletes earlier(session.connection(), session.storage(), files.were);
  const duck::Deletes later(session.connection(), session.storage(), files.are);
  const auto only_in = [&](const duck::Deletes& these, const duck::Deletes& others) {
    MarkedRows rows{.files = {.state = files.are.state}};
    for (const auto& [number, task] : std::views::enumerate(files.are.tasks)) {
      auto positions = std::make_shared<Positions>(these.of(number).without(others.of(number)));
      if (positions->count() == 0) continue;
      rows.first = std::min(rows.first, positions->first());
      rows.last = std::max(rows.last, positions->last());
      rows.count += positions->count();
      rows.files.tasks.push_back({task.file, task.sequence_number});
      rows.positions.push_back(std::move(positions));
    }
    return rows;
  };
  return {only_in(later, earlier), only_in(earlier, later)};
}

}  // namespace reble
