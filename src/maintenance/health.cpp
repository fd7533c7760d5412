#include "maintenance/health.h"

#include <format>

#include "iceberg/marking.h"
#include "maintenance/compaction_plan.h"

namespace reble {
namespace {

constexpr double kManySmallFilesPercent = 20;
constexpr size_t kManySnapshots = 100;
constexpr int64_t kOldMs = 30 * kMillisPerDay;

Json size_histogram(const std::vector<int64_t>& sizes) {
  Json bins = Json::array();
  int64_t from = 0;
  for (const int64_t below : {int64_t{1} << 20, int64_t{8} << 20, int64_t{32} << 20,
                              int64_t{128} << 20, int64_t{512} << 20, int64_t{INT64_MAX}}) {
    bins.push_back({{"from_bytes", from}, {"files", std::ranges::count_if(sizes, [&](int64_t size) {
                                             return size >= from && size < below;
                                           })}});
    from = below;
  }
  return bins;
}

// They hold old files in place, and neither expiry nor gc will ever remove them.
Json forgotten_refs(Upkeep& upkeep, const Table& table) {
  const std::vector<State> states = upkeep.states_around(table.name);
  Json refs = Json::array();
  for (const auto& [name, ref] : table.metadata.refs) {
    const int64_t age_ms =
        upkeep.warehouse.clock() - table.metadata.snapshot(ref.snapshot_id)->timestamp_ms;
    const bool ages_out =
        ref.max_ref_age_ms || table.metadata.properties.contains("history.expire.max-ref-age-ms");
    if (name != kMain && age_ms > kOldMs && !ages_out && !is_claimed(states, table.name, name))
      refs.push_back({{"name", name},
                      {"type", ref.is_tag ? "tag" : "branch"},
                      {"age_days", age_ms / kMillisPerDay}});
  }
  return refs;
}

// One that an increment would write is cheaper to read past than to apply.
bool has_deletes_to_apply(const Scan& files) {
  std::map<std::string, uint32_t> marks;
  for (const auto& [position, entry] : std::views::enumerate(files.deletes)) {
    if (const auto& path = entry.file.referenced_data_file) marks[*path] = position;
  }
  const auto cheap = std::ranges::count_if(files.tasks, [&](const ScanTask& task) {
    const auto own = marks.find(task.file.path);
    return own != marks.end() && is_worth_marking(files.state.table->metadata, files,
                                                  {.file = task.file, .deletes = {own->second}}, 0);
  });
  return cheap < std::ssize(files.deletes);
}

Json recommendations(const Json& health, const Scan& files, bool has_many_manifests) {
  Json advice = Json::array();
  const auto advise = [&](bool applies, const std::string& problem, const std::string& verb) {
    if (applies)
      advice.push_back(
          {{"problem", problem},
           {"command", verb.empty() ? Json()
                                    : Json(std::format("reble maintain {} {}", verb,
                                                       files.state.table->name.text()))}});
  };
  advise(files.tasks.empty(), "it has no data files", "");
  advise(
      health.at("small_file_percentage") > kManySmallFilesPercent && !plan_bins(files, {}).empty(),
      counted(health.at("small_file_count"), "small file"), "compact");
  advise(has_deletes_to_apply(files), counted(health.at("delete_file_count"), "delete file"),
         "compact");
  advise(has_many_manifests, counted(health.at("manifest_count"), "manifest"), "compact");
  advise(health.at("snapshot_count") > kManySnapshots,
         counted(health.at("snapshot_count"), "snapshot"), "expire");
  advise(health.at("snapshot_count") > 1 &&
             health.at("oldest_snapshot_age_hours") > kOldMs / kMillisPerHour,
         "snapshots over 30 days old", "expire");
  advise(!health.at("forgotten_refs").empty(),
         counted(static_cast<int64_t>(health.at("forgotten_refs").size()), "forgotten ref"),
         "expire --max-ref-age 30d");
  return advice;
}

}  // namespace

Json table_health(Upkeep& upkeep, const TableName& name, int64_t small_file_bytes) {
  Storage& storage = upkeep.warehouse.storage;
  // Not a planned scan, which would refuse the formats that we cannot read.
  Scan files{.state = TableState::at_ref(upkeep.load(name), kMain)};
  const TableMetadata& table = files.state.table->metadata;
  std::vector<ManifestFile> manifests;
  std::vector<int64_t> sizes;
  int64_t rows = 0;
  if (const Snapshot* head = files.state.snapshot()) {
    manifests = read_manifest_list(storage, *head);
    for (ManifestEntry& entry : live_entries(storage, table, *head)) {
      if (entry.file.content != Content::Data) {
        files.deletes.push_back(std::move(entry));
        continue;
      }
      sizes.push_back(entry.file.size_bytes);
      rows += entry.file.record_count;
      files.tasks.push_back({std::move(entry.file)});
    }
  }
  const int64_t now_ms = upkeep.warehouse.clock();
  if (table.last_updated_ms > now_ms + kMillisPerHour) {
    upkeep.report.warn(
        std::format("{} was last changed at {}, which is yet to come: this clock or its writer's "
                    "is wrong, and Java engines may refuse to commit to it until then",
                    name.text(), iso_time(table.last_updated_ms)));
  }
  int64_t oldest_ms = now_ms;
  for (const Snapshot& snapshot : table.snapshots)
    oldest_ms = std::min(oldest_ms, snapshot.timestamp_ms);
  const auto small =
      std::ranges::count_if(sizes, [&](int64_t size) { return size < small_file_bytes; });
  const int64_t divisor = std::max<int64_t>(std::ssize(sizes), 1);
  Json health = {
      {"total_files", sizes.size()},
      {"total_size_bytes", files.bytes()},
      {"total_records", rows},
      {"avg_file_size_bytes", files.bytes() / divisor},
      {"min_file_size_bytes", sizes.empty() ? 0 : std::ranges::min(sizes)},
      {"max_file_size_bytes", sizes.empty() ? 0 : std::ranges::max(sizes)},
      {"small_file_count", small},
      {"small_file_percentage", 100.0 * static_cast<double>(small) / static_cast<double>(divisor)},
      {"file_sizes", size_histogram(sizes)},
      {"delete_file_count", files.deletes.size()},
      {"manifest_count", manifests.size()},
      {"snapshot_count", table.snapshots.size()},
      {"oldest_snapshot_age_hours", static_cast<double>(now_ms - oldest_ms) / kMillisPerHour},
      {"partition_field_count", table.spec(table.default_spec_id).fields.size()},
      {"forgotten_refs", forgotten_refs(upkeep, *files.state.table)}};
  health["recommendations"] = recommendations(health, files, has_many_manifests(table, manifests));
  return health;
}

}  // namespace reble
