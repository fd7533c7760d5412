#include "catalog/fence.h"

#include <format>

#include "base/error.h"

namespace reble {
namespace {

constexpr const char* kPointerKey = "metadata_location";
constexpr const char* kFencedAtKey = "reble.fenced-at-ms";
constexpr std::string_view kDropEnding = ".being-dropped";
constexpr std::string_view kRenameEnding = ".being-renamed";
// Longer than the one request that follows the fence can take.
constexpr int64_t kDropFenceMinutes = 10;

}  // namespace

Properties fenced(Properties parameters, Fence fence, int64_t now_ms) {
  // The drop that finishes a rename must not open the old name again.
  if (property(parameters, kPointerKey).ends_with(kRenameEnding)) fence = Fence::Rename;
  parameters = unfenced(std::move(parameters));
  parameters[kPointerKey] += fence == Fence::Drop ? kDropEnding : kRenameEnding;
  parameters[kFencedAtKey] = std::to_string(now_ms);
  return parameters;
}

Properties unfenced(Properties parameters) {
  parameters.erase(kFencedAtKey);
  for (const std::string_view ending : {kDropEnding, kRenameEnding}) {
    if (const std::string pointer = property(parameters, kPointerKey); pointer.ends_with(ending))
      parameters[kPointerKey] = pointer.substr(0, pointer.size() - ending.size());
  }
  return parameters;
}

std::string pointer_behind_fence(const Properties& parameters) {
  return same_name(property(parameters, "table_type"), "iceberg")
             ? property(unfenced(parameters), kPointerKey)
             : "";
}

std::optional<CommitResult> conflict_with_fence(const TableName& name, const Properties& parameters,
                                                int64_t now_ms) {
  const std::string pointer = property(parameters, kPointerKey);
  if (pointer.ends_with(kRenameEnding))
    throw Error(std::format("table {} is being renamed", name.text()),
                "if the command that renames it was cut off, run that again")
        .as(kConcurrentError);
  if (!pointer.ends_with(kDropEnding) ||
      number_property(parameters, kFencedAtKey, 0) < now_ms - (kDropFenceMinutes * 60'000))
    return std::nullopt;
  return CommitResult{
      CommitResult::Outcome::Conflict,
      std::format("{} is being dropped; if that was cut off, it takes commits again in {} minutes",
                  name.text(), kDropFenceMinutes)};
}

}  // namespace reble
