#include "branching/freshness.h"

#include <format>

#include "engine/duckdb/sql_text.h"
#include "publish/arrivals.h"

namespace reble {
namespace {

// One row with a mistyped year must not keep a table fresh for good. A day allows for local times.
constexpr int64_t kFurthestAheadMs = kMillisPerDay;

std::optional<int64_t> newest_value(const Workspace& workspace, const TableState& state,
                                    const std::string& name) {
  const Field* column = find_named(state.schema().fields, name);
  if (column == nullptr) throw Error(std::format("it has no column {}", name));
  if (!std::ranges::contains(std::array{Kind::Date, Kind::Timestamp, Kind::TimestampTz,
                                        Kind::TimestampNs, Kind::TimestampTzNs},
                             column->type.kind))
    throw Error(std::format("its column {} is {}, and not a date or a timestamp", column->name,
                            column->type.text()));
  const auto session =
      open_session(workspace.engine, EngineKind::DuckDb, workspace.warehouse.storage);
  session->bind_table({"feed"}, state, {});
  const Json newest = session->rows(
      std::format("SELECT max(ms) FROM (SELECT epoch_ms({}) AS ms FROM feed) WHERE ms <= {}",
                  sql::name(column->name), workspace.warehouse.clock() + kFurthestAheadMs))[0][0];
  return newest.is_null() ? std::nullopt : std::optional(newest.get<int64_t>());
}

void measure_age(const Workspace& workspace, const TableState& state, InputAge& age) {
  if (!state.table) throw Error("there is no such table");
  if (age.is_by_column) {
    age.newest_ms = newest_value(workspace, state, age.limit->column);
  } else if (const auto arrival = last_arrival(state)) {
    age.newest_ms = arrival->at_ms;
    age.is_exact = arrival->is_exact;
  }
  if (age.newest_ms)
    age.age_ms = std::max<int64_t>(workspace.warehouse.clock() - *age.newest_ms, 0);
}

void judge_age(const std::string& name, const std::string& problem, InputAge& age) {
  using Status = InputAge::Status;
  const AgeLimit& limit = *age.limit;
  if (!age.newest_ms) {
    age.status = limit.error_ms ? Status::Error : Status::Warning;
    const std::string lack = age.is_by_column ? "no row has a past time in " + limit.column
                                              : std::string("it has never had a row");
    age.complaint = std::format("{}: {} has a largest age, but {}", limit.place, name,
                                problem.empty() ? lack : problem);
    return;
  }
  const bool is_error = limit.error_ms && age.age_ms > *limit.error_ms;
  if (is_error || (limit.warn_ms && age.age_ms > *limit.warn_ms)) {
    age.status = is_error ? Status::Error : Status::Warning;
    age.complaint = std::format(
        "{} is late: {} {}{} ago, and {} allows {}", name,
        age.is_by_column ? std::format("its newest {} was", limit.column) : "its last rows came",
        age.is_exact ? "" : "at least ", duration_text(age.age_ms), limit.place,
        duration_text(is_error ? *limit.error_ms : *limit.warn_ms));
    return;
  }
  age.status = age.is_exact ? Status::Fresh : Status::Unknown;
  if (!age.is_exact)
    age.complaint = std::format(
        "the age of {} is not known, since the last commit that added rows has expired", name);
}

}  // namespace

std::vector<InputAge> input_ages(const Workspace& workspace, const BranchView& base,
                                 const std::vector<AgeLimit>& limits, AgeSource source,
                                 const std::optional<std::set<TableName>>& only) {
  const Project& project = workspace.project();
  std::map<TableName, const AgeLimit*> tables;
  for (const AgeLimit& limit : limits) {
    const auto [entry, is_new] =
        tables.try_emplace(project.names().resolve(split(limit.table, '.')), &limit);
    if (!is_new)
      throw Error(Exit::Usage, std::format("{}: freshness names {} a second time", limit.place,
                                           entry->first.text()));
  }
  for (const TableName& table : project.tables()) {
    if (source == AgeSource::Metadata && project.find(table) == nullptr) tables.try_emplace(table);
  }
  std::vector<InputAge> ages;
  for (const auto& [table, limit] : tables) {
    if (only && !only->contains(table)) continue;
    InputAge& age = ages.emplace_back(table, limit);
    age.is_by_column = source == AgeSource::Rows && !limit->column.empty();
    const TableState state = base.read(table);
    std::string problem;
    try {
      measure_age(workspace, state, age);
    } catch (const Error& error) {
      if (error.code() != Exit::Failure) throw;
      problem = error.what();
    }
    if (limit != nullptr) judge_age(short_name(workspace, table), problem, age);
  }
  return ages;
}

std::string duration_text(int64_t ms) {
  const int64_t seconds = ms / 1000;
  const auto in_units = [&](int64_t large, char name, int64_t small, char small_name) {
    const int64_t rest = seconds % large / small;
    return std::format("{}{}{}", seconds / large, name,
                       rest == 0 ? "" : std::format(" {}{}", rest, small_name));
  };
  if (ms >= 2 * kMillisPerDay) return in_units(86'400, 'd', 3600, 'h');
  if (seconds >= 3600) return in_units(3600, 'h', 60, 'm');
  return seconds >= 60 ? in_units(60, 'm', 1, 's') : std::format("{}s", seconds);
}

}  // namespace reble
