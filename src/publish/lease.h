#pragma once

#include <thread>

#include "base/report.h"
#include "publish/state_table.h"

namespace reble {

struct LeaseSettings {
  int64_t wait_ms = 600'000;  // For another holder, before giving up.
  int64_t ttl_ms = 60'000;    // How long it outlives a holder that stops renewing it.
};

// Sole use of some names, among all who share a state table. Renewed in the background, and given
// back at the end. One whose holder was a process of this machine and has ended is free at once.
class Lease {
 public:
  // Throws Error if one of the names is still held when the wait is over.
  Lease(const Warehouse& warehouse, std::string space, Strings names, const std::string& user,
        const LeaseSettings& settings, Report& report);
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease();

  // Whether anyone has, or had and never gave back, one of the names.
  static bool is_taken(const StateTable& state, const Strings& names);
  // Whether one of them has a holder that may still be at work.
  static bool is_held(const StateTable& state, const Strings& names, int64_t now_ms);
  [[nodiscard]] bool had_to_wait() const { return had_to_wait_; }
  // Throws Error if it was lost. A transaction that asserts this state asserts the lease too.
  void check(const StateTable& state) const;

 private:
  // Returns the rival's record if there is one, and otherwise takes the lease.
  Json try_to_take(const Json& outwaited);
  void store(StateTable& state, Transaction& transaction);
  void keep_renewing(const std::stop_token& stop);

  const Warehouse& warehouse_;
  std::string space_;
  Strings names_;
  LeaseSettings settings_;
  std::string key_;
  Json record_;
  bool had_to_wait_ = false;
  std::jthread renewer_;
};

}  // namespace reble
