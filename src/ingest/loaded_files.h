#pragma once

#include "base/files.h"
#include "catalog/transaction.h"

namespace reble {

// A file as a load found it.
struct GivenFile {
  // Reads the whole file.
  GivenFile(const fs::path& file, std::string shown_name, const fs::path& root);
  // Throws Error if it has been written to since.
  void check_unchanged() const;

  fs::path path;
  std::string name;         // For messages.
  std::string stored_name;  // The same in every checkout of the project.
  std::string digest;
  int64_t size = 0;
  fs::file_time_type modified;
};

// The files whose rows a table's main holds, from a property that outlives the snapshots.
class LoadedFiles {
 public:
  // The table may be null.
  explicit LoadedFiles(const TablePtr& table);

  // When the file was loaded, if it was. Throws Error if it may or may not be a loaded one.
  [[nodiscard]] std::optional<std::string> find(const GivenFile& file) const;
  // Throws Error if one of the files could be among those that are no longer remembered.
  void refuse_forgotten(const std::vector<GivenFile>& files) const;
  [[nodiscard]] bool has_snapshot(int64_t id) const;
  [[nodiscard]] Strings files_of(int64_t snapshot_id) const;
  // The update that takes a load back.
  [[nodiscard]] SetProperties without(int64_t snapshot_id) const;
  // The update that adds a load.
  [[nodiscard]] SetProperties with(const std::vector<GivenFile>& files, const Snapshot& snapshot,
                                   bool replaces) const;

 private:
  struct Load {
    int64_t snapshot_id = 0;
    int64_t sequence = 0;
    int64_t at_ms = 0;
    bool replaces = false;
    bool is_undone = false;  // By a rollback, or by emptying the table.
    std::vector<std::pair<std::string, std::string>> files;  // Name and digest.
    bool is_in_doubt = false;  // Another tool has replaced every row since.
  };

  [[nodiscard]] SetProperties update_to(const std::vector<Load>& loads) const;
  void read(const Json& stored);
  void follow_history(const TableMetadata& table);

  std::vector<Load> loads_;                    // Oldest first.
  std::optional<int64_t> forgotten_until_ms_;  // The time of the latest load that was dropped.
};

}  // namespace reble
