#pragma once

#include <filesystem>
#include <map>

#include "project/model.h"

namespace reble {

// Turns files into models. Parses are cached by source hash, so that most commands never start
// the engine. The cache is only ever a shortcut: a missing or damaged one changes no answer.
class ModelReader {
 public:
  ModelReader(Engine& engine, std::filesystem::path cache_file);

  // `file` is the name for messages. Throws Error with Exit::BadModel.
  Model read(std::string_view bytes, const std::string& file);
  // Every *.sql below the folder, in the order of their paths.
  std::vector<Model> read_folder(const std::filesystem::path& folder,
                                 const std::filesystem::path& root);

 private:
  void save_cache(const std::vector<Model>& models) const;

  Engine& engine_;
  std::filesystem::path cache_file_;
  std::string settings_;  // Part of every model's version, since they can change its rows.
  std::map<std::string, QueryFacts> cache_;
  bool parsed_any_ = false;
};

bool is_model_file(const std::filesystem::path& path);
// At any depth, sorted. None for a folder that does not exist.
std::vector<std::filesystem::path> find_files(const std::filesystem::path& folder,
                                              bool (*is_wanted)(const std::filesystem::path&));
inline std::vector<std::filesystem::path> find_sql_files(const std::filesystem::path& folder) {
  return find_files(folder, is_model_file);
}

}  // namespace reble
