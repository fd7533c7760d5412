#pragma once

#include <functional>

#include "base/json.h"
#include "query/query_facts.h"

// SQL that a template gives only once it has looked at the warehouse, or at the clock.
namespace reble {

// Questions and answers are listed in docs/internals/architecture.md. It throws Error.
using AskWarehouse = std::function<Json(const Json& question)>;

// What such SQL turned out to read besides tables. A build records it, for the next to judge by.
struct FoundFacts {
  std::set<std::string> untracked;
  std::set<std::string> files;
  std::set<std::string> unversioned;
  ClockUse clock = ClockUse::None;

  void add(const QueryFacts& facts) {
    untracked.insert_range(facts.untracked);
    files.insert_range(facts.files);
    unversioned.insert_range(facts.unversioned);
    clock = std::max(clock, facts.clock);
  }
  void add_to(QueryFacts& facts) const {
    facts.untracked.insert_range(untracked);
    facts.files.insert_range(files);
    facts.unversioned.insert_range(unversioned);
    facts.clock = std::max(facts.clock, clock);
  }
  bool operator==(const FoundFacts&) const = default;
};

}  // namespace reble
