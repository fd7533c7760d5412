#pragma once

#include "iceberg/table.h"

// When a table's rows changed, by its metadata. Compactions change none.
namespace reble {

// On our compactions: the last arrival before them, whose own snapshot may expire.
inline constexpr const char* kArrivalKey = "reble.rows_arrived_ms";

struct Arrival {
  int64_t at_ms = 0;
  bool is_exact = true;  // Otherwise the commit has expired, and was no later than this.
};

// Of the newest commit that added rows. Empty if there never was one.
std::optional<Arrival> last_arrival(const TableState& state);

// When the table left this rows_version, which a build read at `read_ms`. Where that has expired,
// the time of the oldest change that is still known.
std::optional<int64_t> time_of_change(const TableState& state, int64_t rows, int64_t read_ms);

}  // namespace reble
