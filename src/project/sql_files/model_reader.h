#pragma once

#include <filesystem>
#include <map>
#include <mutex>

#include "project/model.h"

namespace reble {

// What the engine has to say of one text, with the definitions that it mentions.
struct ParsedModel {
  QueryFacts facts;
  std::string expansion;
  Strings uses;             // Their keys.
  bool is_private = false;  // It has a value that may be secret, or lacks one, so no file keeps it.
};

// Turns files into models. Parses are cached by a hash of the text, so that most commands never
// start the engine. The cache is only ever a shortcut: a missing or damaged one changes no answer.
class ModelReader {
 public:
  ModelReader(Engine& engine, std::filesystem::path cache_file);

  // `file` is the name for messages. Throws Error with Exit::BadModel. Thread-safe.
  Model read(std::string_view bytes, const std::string& file, const Definitions& definitions = {});
  // Every *.sql below the folder, in the order of their paths.
  std::vector<Model> read_folder(const std::filesystem::path& folder,
                                 const std::filesystem::path& root,
                                 const Definitions& definitions = {});

 private:
  void check_macros_once(const Definitions& definitions);
  void save_cache() const;

  Engine& engine_;
  std::filesystem::path cache_file_;
  std::string settings_;  // Part of every model's version, since they can change its rows.
  std::mutex mutex_;
  std::map<std::string, ParsedModel> cache_;
  std::set<std::string> current_;  // The entries that the folder needs.
  bool has_news_ = false;
};

bool is_model_file(const std::filesystem::path& path);
// At any depth, sorted. None for a folder that does not exist.
std::vector<std::filesystem::path> find_files(const std::filesystem::path& folder,
                                              bool (*is_wanted)(const std::filesystem::path&));
inline std::vector<std::filesystem::path> find_sql_files(const std::filesystem::path& folder) {
  return find_files(folder, is_model_file);
}

}  // namespace reble
