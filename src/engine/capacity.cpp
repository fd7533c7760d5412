#include "engine/capacity.h"

#include "engine/duckdb/database.h"

namespace reble {

int64_t duckdb_room(Engine& engine) {
  // Unless it is set, the second reads "90% of available disk space".
  const Json limits =
      duck::Connection(engine.database())
          .rows(
              "SELECT parse_formatted_bytes(current_setting('memory_limit')), "
              "CASE WHEN '%' NOT IN disk THEN parse_formatted_bytes(disk) END "
              "FROM (SELECT current_setting('max_temp_directory_size') AS disk)")[0];
  std::error_code failure;
  const auto free = std::filesystem::space(engine.options().temp_directory, failure).available;
  const int64_t disk = failure ? 0 : static_cast<int64_t>(free / 10 * 9);
  return limits[0].get<int64_t>() +
         (limits[1].is_null() ? disk : std::min(limits[1].get<int64_t>(), disk));
}

}  // namespace reble
