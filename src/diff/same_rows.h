#pragma once

#include <map>
#include <mutex>
#include <set>

#include "diff/remainder.h"

namespace reble {

// Whether two snapshots of a table hold exactly the same rows, as far as some columns go.
// Remembers what it has seen, since many models may ask about one input. Thread-safe.
class SameRows {
 public:
  SameRows(Engine& engine, Storage& storage) : engine_(engine), storage_(storage) {}

  struct Question {
    Fields columns;
    bool minds_order = false;
    int64_t most_bytes = INT64_MAX;  // The answer is no if the files that differ have more.
    // Asked where only sorting all rows could tell. It need have no answer.
    std::function<std::optional<bool>()> instead_of_sorting;
  };

  // Both states have the same schema, and the columns are of it.
  bool check(const TableState& before, const TableState& after, const Question& question);

 private:
  // The files that the two snapshots do not share.
  struct Pair {
    std::mutex mutex;
    std::optional<std::array<CountedScan, 2>> sides;
    std::set<int> same_in_step;
    std::set<int> changed;
  };

  bool compare(Pair& pair, const Question& question);

  Engine& engine_;
  Storage& storage_;
  std::mutex mutex_;
  std::map<std::tuple<std::string, SnapshotId, SnapshotId>, Pair> pairs_;
};

}  // namespace reble
