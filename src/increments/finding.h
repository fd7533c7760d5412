#pragma once

#include <exception>
#include <optional>
#include <string>

namespace reble {

// Something about one place in a query, in words for its author.
struct QueryFinding {
  std::optional<uint32_t> offset;  // In the query's SQL for DuckDB.
  std::string words;
  std::string advice;
};

// Thrown for a query that no increment can maintain.
struct Obstacle : std::exception {
  explicit Obstacle(QueryFinding given) : finding(std::move(given)) {}

  QueryFinding finding;
};

}  // namespace reble
