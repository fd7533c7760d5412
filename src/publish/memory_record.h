#pragma once

#include "base/json.h"
#include "project/intervals.h"

namespace reble {

// What a branch was told to do to one table, beyond bringing it up to date. It holds for each later
// build on that branch, so that drift and further edits repeat it.
struct StepOrder {
  bool afresh = false;  // --full-refresh
  TimeRanges restated;

  [[nodiscard]] bool empty() const { return !afresh && restated.empty(); }
  void add(const StepOrder& other);
  bool operator==(const StepOrder&) const = default;
};

// Where a table with memory stands after a step.
struct MemoryRecord {
  std::string kind;
  int64_t at_ms = 0;  // The time that the step took for the present.

  // The data behind the rows, through any models without memory: each table's rows_version by its
  // UUID, each file's version, and the date.
  std::map<std::string, std::string> sources;
  bool read_what_passes = false;  // Such as the time of day, which cannot be read again.

  // The rest is for the kind by_time.
  TimeRange covered;            // Up to the first interval that had not ended.
  bool has_later_rows = false;  // The query already gave rows for intervals that had not begun.
  TimeRanges pending;           // What a backfill has still to do.
  int64_t intervals = 0;        // In the whole step.
};

void to_json(nlohmann::json& json, const StepOrder& order);
void from_json(const nlohmann::json& json, StepOrder& order);
void to_json(nlohmann::json& json, const MemoryRecord& record);
void from_json(const nlohmann::json& json, MemoryRecord& record);

}  // namespace reble
