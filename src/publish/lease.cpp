#include "publish/lease.h"

#include <condition_variable>
#include <format>
#include <set>

#include "base/ids.h"
#include "base/process.h"
#include "base/threads.h"

namespace reble {
namespace {

constexpr std::string_view kPrefix = "reble.lease.";
constexpr int64_t kLongestPollMs = 1000;

// Empty if the lease's record has none of them.
std::string shared_name(const Json& record, const Strings& names) {
  const auto held = record.at("names").get<std::set<std::string>>();
  const auto found =
      std::ranges::find_if(names, [&](const std::string& name) { return held.contains(name); });
  return found == names.end() ? "" : *found;
}

}  // namespace

bool Lease::is_taken(const StateTable& state, const Strings& names) {
  return std::ranges::any_of(state.under(kPrefix), [&](const auto& entry) {
    return !shared_name(state.json(std::string(kPrefix) + entry.first), names).empty();
  });
}

bool Lease::is_held(const StateTable& state, const Strings& names, int64_t now_ms) {
  return std::ranges::any_of(state.under(kPrefix), [&](const auto& entry) {
    const Json record = state.json(std::string(kPrefix) + entry.first);
    return !shared_name(record, names).empty() && !has_ended(record.at("process")) &&
           record.at("expires_ms").get<int64_t>() >= now_ms;
  });
}

Lease::Lease(const Warehouse& warehouse, std::string space, Strings names, const std::string& user,
             const LeaseSettings& settings, Report& report)
    : warehouse_(warehouse),
      space_(std::move(space)),
      names_(std::move(names)),
      settings_(settings),
      key_(std::string(kPrefix) + random_hex(16)),
      record_({{"names", names_},
               {"holder", std::format("{} ({})", user, describe_process())},
               {"process", process_token()},
               {"ttl_ms", settings.ttl_ms}}) {
  const Stopwatch waiting;
  // A record that goes unrenewed for its whole life has expired, whatever its writer's clock said.
  Json watched;
  Stopwatch unrenewed;
  while (true) {
    const bool outwaited = !watched.is_null() && unrenewed.elapsed_ms() > watched.at("ttl_ms");
    const Json rival = try_to_take(outwaited ? watched : Json());
    if (rival.is_null()) break;
    const std::string holder = rival.at("holder");
    if (waiting.elapsed_ms() >= settings.wait_ms) {
      throw Error(std::format("{} holds the lease on {}", holder, shared_name(rival, names_)),
                  "try again when it is done, or wait longer with --lease-wait SECONDS")
          .as(kConcurrentError);
    }
    if (!std::exchange(had_to_wait_, true)) report.event("lease.wait", {{"holder", holder}});
    if (rival != watched) unrenewed = Stopwatch();
    watched = rival;
    pause_for(std::clamp<int64_t>(waiting.elapsed_ms() / 8, 10, kLongestPollMs));
  }
  renewer_ = std::jthread([this](const std::stop_token& stop) { keep_renewing(stop); });
}

Lease::~Lease() {
  renewer_.request_stop();
  renewer_.join();
  const Uninterruptible cleaning_up;
  try {
    commit_with_retry(warehouse_, [&](Transaction& transaction) {
      StateTable state = StateTable::load(warehouse_.catalog, space_);
      if (!state.values().contains(key_)) return;
      state.erase(key_);
      state.save(transaction);
    });
  } catch (const std::exception&) {
    return;  // It expires by itself.
  }
}

void Lease::check(const StateTable& state) const {
  if (state.values().contains(key_)) return;
  throw Error(std::format("the lease on {} expired, and another command took it", names_.front()),
              "run the command again; leases.ttl_seconds sets how long a lease lasts unrenewed")
      .as(kConcurrentError);
}

Json Lease::try_to_take(const Json& outwaited) {
  Json rival;
  commit_with_retry(warehouse_, [&](Transaction& transaction) {
    rival = nullptr;
    StateTable state = StateTable::load(warehouse_.catalog, space_);
    for (const auto& [id, text] : state.under(kPrefix)) {
      const std::string key = std::string(kPrefix) + id;
      const Json other = state.json(key);
      const bool overlaps = key != key_ && !shared_name(other, names_).empty();
      const int64_t overdue_ms = warehouse_.clock() - other.at("expires_ms").get<int64_t>();
      // A lease on other names is left alone until its holder is surely gone.
      if (has_ended(other.at("process")) || other == outwaited ||
          overdue_ms > (overlaps ? 0 : kMillisPerDay)) {
        state.erase(key);
      } else if (overlaps) {
        rival = other;
        return;
      }
    }
    store(state, transaction);
  });
  return rival;
}

void Lease::store(StateTable& state, Transaction& transaction) {
  record_["expires_ms"] = warehouse_.clock() + settings_.ttl_ms;
  state.set(key_, dump_json(record_));
  state.save(transaction);
}

void Lease::keep_renewing(const std::stop_token& stop) {
  const Uninterruptible while_the_holder_cleans_up;
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any pause;
  const std::chrono::milliseconds interval(std::max<int64_t>(settings_.ttl_ms / 4, 1));
  while (!pause.wait_for(lock, stop, interval, [&] { return stop.stop_requested(); })) {
    try {
      commit_with_retry(warehouse_, [&](Transaction& transaction) {
        StateTable state = StateTable::load(warehouse_.catalog, space_);
        if (state.values().contains(key_)) store(state, transaction);
      });
    } catch (const std::exception&) {
      continue;  // The next turn may succeed, and `check` notices a loss.
    }
  }
}

}  // namespace reble
