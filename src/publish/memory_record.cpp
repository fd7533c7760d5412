#include "publish/memory_record.h"

namespace reble {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TimeRange, from_ms, until_ms)

void StepOrder::add(const StepOrder& other) {
  afresh = afresh || other.afresh;
  restated.append_range(other.restated);
  restated = merged(std::move(restated));
}

void to_json(nlohmann::json& json, const StepOrder& order) {
  json = {{"afresh", order.afresh}, {"restated", order.restated}};
}

void from_json(const nlohmann::json& json, StepOrder& order) {
  order = {json.at("afresh"), json.at("restated")};
}

void to_json(nlohmann::json& json, const MemoryRecord& record) {
  json = {{"kind", record.kind},
          {"at_ms", record.at_ms},
          {"sources", record.sources},
          {"read_what_passes", record.read_what_passes}};
  if (record.covered == TimeRange() && record.intervals == 0) return;
  json["by_time"] = {{"covered", record.covered},
                     {"has_later_rows", record.has_later_rows},
                     {"pending", record.pending},
                     {"intervals", record.intervals}};
}

void from_json(const nlohmann::json& json, MemoryRecord& record) {
  record = {json.at("kind"), json.at("at_ms"), json.at("sources"), json.at("read_what_passes")};
  if (!json.contains("by_time")) return;
  const nlohmann::json& by_time = json.at("by_time");
  by_time.at("covered").get_to(record.covered);
  by_time.at("has_later_rows").get_to(record.has_later_rows);
  by_time.at("pending").get_to(record.pending);
  by_time.at("intervals").get_to(record.intervals);
}

}  // namespace reble
