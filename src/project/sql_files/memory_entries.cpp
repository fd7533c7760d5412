#include <format>

#include "base/spelling.h"
#include "project/sql_files/header.h"

namespace reble {
namespace {

constexpr int64_t kMostIntervals = 100'000;

const std::map<std::string, ModelKind>& kinds_by_entry() {
  static const std::map<std::string, ModelKind> kinds{
      {"updated_at", ModelKind::History}, {"track", ModelKind::History},
      {"time", ModelKind::ByTime},        {"start", ModelKind::ByTime},
      {"lookback", ModelKind::ByTime},    {"batch", ModelKind::ByTime}};
  return kinds;
}

// Taken for a comment, such a line would silently change which rows the table remembers.
void refuse_strays(const HeaderEntries& entries, ModelKind kind) {
  for (const auto& [name, line] : entries.lines()) {
    for (const auto& [entry, owner] : kinds_by_entry()) {
      if (name == entry && owner != kind)
        throw entries.refuse(name,
                             std::format("{} is an entry of the kind {}", name, name_of(owner)),
                             "remove it; or, if it is only a comment, put it between /* and */");
      if (name != entry && owner == kind && is_near_miss(name, entry))
        throw entries.refuse(name,
                             std::format("{} is no header entry; did you mean {}?", name, entry),
                             "correct it; or, if it is only a comment, put it between /* and */");
    }
  }
}

// "3", or "3 days" where the intervals are days.
int64_t read_intervals(const HeaderEntries& entries, const std::string& name, TimeUnit unit,
                       int64_t least, int64_t usual) {
  if (!entries.has(name)) return usual;
  const Strings words = split_list(entries.word(name), " \t");
  const auto count = words.empty() ? std::nullopt : parse_number<int64_t>(words[0]);
  const bool has_unit = words.size() == 1 ||
                        (words.size() == 2 &&
                         (unit_named(words[1]) == unit || lower(words[1]).starts_with("interval")));
  if (count >= least && count <= kMostIntervals && has_unit) return *count;
  throw entries.refuse(name,
                       std::format("{} must be a number of {}s, from {} to {}", name, name_of(unit),
                                   least, with_commas(kMostIntervals)),
                       std::format("write it as in: -- {}: 3", name));
}

TimeAxis read_time_axis(const HeaderEntries& entries) {
  const Strings words =
      entries.has("time") ? split_list(entries.lines().at("time").value, "()") : Strings();
  const auto unit = words.size() == 2 ? unit_named(words[0]) : std::nullopt;
  if (!unit)
    throw entries.refuse(entries.has("time") ? "time" : "kind",
                         "a by_time model needs a time column, with the length of an interval",
                         "write it as in: -- time: day(ordered_at); or use hour, month or year");
  if (!entries.has("start"))
    throw entries.refuse("time", "a by_time model needs a start",
                         "add its first day, as in: -- start: 2026-01-01");
  TimeAxis axis{.column = std::string(trim(words[1], "\"'`")), .unit = *unit};
  try {
    axis.start_ms = interval_start(*unit, parse_period(entries.word("start")).from_ms);
  } catch (const Error& error) {
    throw entries.refuse("start", std::format("start: {}", error.what()), error.hint());
  }
  // About a month at a time, or else a year.
  const std::array<int64_t, 4> usual_batches{720, 30, 12, 1};
  axis.lookback = read_intervals(entries, "lookback", *unit, 0, 0);
  axis.batch =
      read_intervals(entries, "batch", *unit, 1, usual_batches.at(static_cast<size_t>(*unit)));
  return axis;
}

}  // namespace

void read_memory_entries(const HeaderEntries& entries, Declaration& model) {
  if (!has_memory(model.kind)) return;
  refuse_strays(entries, model.kind);
  if ((model.kind == ModelKind::History || model.kind == ModelKind::Merge) && model.key.empty())
    throw entries.refuse("kind", std::format("a {} model needs a key", name_of(model.kind)),
                         "add a line such as: -- key: id");
  if (model.kind == ModelKind::ByTime) model.time = read_time_axis(entries);
  model.updated_at = entries.word("updated_at");
  model.tracked = entries.list("track");
  for (const char* name : {"updated_at", "track"}) {
    if (entries.has(name) && entries.list(name).empty())
      throw entries.refuse(name, std::format("{} names no column", name),
                           "name one, or remove the line");
  }
  if (entries.has("updated_at") && entries.has("track"))
    throw entries.refuse("track", "a history goes by updated_at or by track, and not by both",
                         "remove one of the two");
}

}  // namespace reble
