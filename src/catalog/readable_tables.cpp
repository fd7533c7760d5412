#include "catalog/readable_tables.h"

#include <format>

#include "base/threads.h"
#include "net/http.h"

namespace reble {

std::vector<TablePtr> load_readable_tables(Catalog& catalog, const std::vector<TableName>& names,
                                           const std::string& own_space, Report& report) {
  std::vector<TablePtr> tables(names.size());
  parallel_for(
      names.size(),
      [&](size_t i) {
        throw_if_interrupted();
        try {
          tables[i] = catalog.load_table(names[i]);
        } catch (const Error& error) {
          // Another team's table may well be closed to us.
          if (error.code() == Exit::Interrupted ||
              (error.code() != Exit::Failure && names[i].space == own_space))
            throw;
          report.warn(std::format("passed over {}", error.what()));
        }
      },
      catalog.is_exact() ? core_count() : kParallelRequests);
  std::erase(tables, nullptr);
  return tables;
}

}  // namespace reble
