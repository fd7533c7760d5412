#pragma once

#include <optional>

#include "diff/spared_columns.h"

namespace reble {

// The terminal shows this many of each sort, so fewer need no choosing.
inline constexpr int64_t kRowsAtAGlance = 5;
inline constexpr const char* kShortenedSamples =
    "the rows are large, so the samples are shortened; --export writes every row whole";

// One kind of sample rows, in SQL over the table "delta".
struct SampleQuery {
  std::string filter;
  Strings order;     // Expressions. May be empty.
  Fields columns;    // Each name is an expression.
  std::string kind;  // See sample_kinds.h. If given, the first row of each kind comes first.
  SparedColumns* spared = nullptr;
};

struct Sample {
  std::vector<Json> rows;
  bool is_shortened = false;  // Values were cut, or there are fewer rows than were asked for.
};

// With a limit, a sample takes a few megabytes at most, however wide the rows are. Without one, it
// has all `available` rows, whole.
Sample take_sample(EngineSession& session, const SampleQuery& query, int64_t available,
                   std::optional<int64_t> limit);

}  // namespace reble
