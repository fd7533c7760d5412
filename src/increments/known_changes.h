#pragma once

#include <map>
#include <mutex>

#include "engine/duckdb_session.h"

namespace reble {

// The changes that a run's increments have made. A table's readers take them from here, since
// finding scattered rows in its files costs as much as reading them all. Thread-safe.
class KnownChanges {
 public:
  KnownChanges(Engine& engine, Storage& storage) : engine_(engine), storage_(storage) {}
  KnownChanges(const KnownChanges&) = delete;
  KnownChanges& operator=(const KnownChanges&) = delete;
  ~KnownChanges();

  // Keeps signed rows, with all of a table's columns, where every session can read them.
  std::string keep(DuckDbSession& session, const std::string& select);
  void remember(const TableState& before, const TableState& now, std::string kept);
  // A SELECT of these columns of that change, and of the weight `w`. Empty if it is not known.
  std::string find(const TableState& before, const TableState& now, const Fields& columns);
  // Whether it leaves these columns with the same rows, in any order.
  std::optional<bool> spares(const TableState& before, const TableState& now,
                             const Fields& columns);

 private:
  using Step = std::tuple<std::string, int, int64_t, int64_t>;

  static Step step_between(const TableState& before, const TableState& now);

  Engine& engine_;
  Storage& storage_;
  std::mutex mutex_;
  Strings tables_;
  std::map<Step, std::string> steps_;
};

}  // namespace reble
