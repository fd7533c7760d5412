#include "publish/refresh_failure.h"

#include "base/printable.h"

namespace reble {
namespace {

constexpr size_t kMaxFailedModels = 50;
constexpr size_t kMaxReasonLength = 300;

std::string failure_key(const std::string& base) { return "reble.state.failed-refresh." + base; }

}  // namespace

std::optional<RefreshFailure> refresh_failure(const StateTable& state, const std::string& base) {
  const auto found = state.values().find(failure_key(base));
  if (found == state.values().end()) return std::nullopt;
  try {
    const Json stored = Json::parse(found->second);
    RefreshFailure failure{.at_ms = stored.at("at_ms"),
                           .since_ms = stored.at("since_ms"),
                           .attempts = stored.at("attempts"),
                           .author = stored.at("author"),
                           .reason = stored.at("reason"),
                           .more_models = stored.at("more_models")};
    for (const Json& model : stored.at("models"))
      failure.models.push_back({{model.at("space"), model.at("name")}, model.at("reason")});
    return failure;
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

void set_refresh_failure(StateTable& state, const std::string& base, RefreshFailure failure) {
  if (failure.reason.empty() && failure.models.empty()) {
    state.erase(failure_key(base));
    return;
  }
  if (failure.models.size() > kMaxFailedModels) {
    failure.more_models += static_cast<int64_t>(failure.models.size() - kMaxFailedModels);
    failure.models.resize(kMaxFailedModels);
  }
  Json models = Json::array();
  for (const auto& [table, reason] : failure.models)
    models.push_back({{"space", table.space},
                      {"name", table.name},
                      {"reason", shortened(reason, kMaxReasonLength)}});
  state.set(failure_key(base), dump_json({{"at_ms", failure.at_ms},
                                          {"since_ms", failure.since_ms},
                                          {"attempts", failure.attempts},
                                          {"author", shortened(failure.author, kMaxReasonLength)},
                                          {"reason", shortened(failure.reason, kMaxReasonLength)},
                                          {"models", models},
                                          {"more_models", failure.more_models}}));
}

void note_published(StateTable& state, const std::string& base, std::span<const TableName> tables) {
  auto failure = refresh_failure(state, base);
  const auto is_published = [&](const RefreshFailure::Entry& entry) {
    return std::ranges::contains(tables, entry.table);
  };
  if (failure && std::erase_if(failure->models, is_published) > 0)
    set_refresh_failure(state, base, *failure);
}

}  // namespace reble
