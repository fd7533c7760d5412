#pragma once

#include <mutex>

#include "project/model.h"

namespace reble {

// Turns the worker's entry for a model into a Model, which has no name or table yet. What is wrong
// with its SQL becomes its refusal. Thread-safe.
class DbtEntryReader {
 public:
  DbtEntryReader(Engine& engine, const Environment& environment, fs::path cache_file);

  // `files` are those of the ephemeral models that are written out in it.
  Model read(const Json& entry, const Strings& files = {});
  // From Model::record. Empty for any other text.
  std::optional<Model> read_record(std::string_view record);
  // Keeps the parses that were asked for so far.
  void save_cache();

 private:
  class Reading;

  QueryFacts facts_of(const std::string& sql, const std::string& origin);

  Engine& engine_;
  const Environment& environment_;
  fs::path cache_file_;
  std::string settings_;
  std::mutex mutex_;
  std::map<std::string, QueryFacts> cache_;
  std::set<std::string> current_;
  bool has_news_ = false;
};

TableName table_in(const Json& pair);

}  // namespace reble
