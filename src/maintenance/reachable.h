#pragma once

#include "iceberg/table.h"
#include "storage/storage.h"

namespace reble {

// One spelling for all that name one file: s3://, s3a:// and s3n://; file:/x, file:///x, /x and the
// way through a link. Nothing is percent-decoded. For one thread at a time.
class PathSpeller {
 public:
  std::string operator()(const std::string& location);

 private:
  std::map<std::string, std::string> real_folders_;
};

// A folder's one spelling, with a slash at the end.
std::string folder_prefix(const std::string& folder);

bool is_metadata_file(std::string_view path);

// By the one spelling: the location as the metadata has it, and its size where that is known.
using FileSet = std::map<std::string, SizedFile>;

// What the metadata reaches, found by reading it all and never inferred from history. Any file that
// cannot be read throws Error.
class Reach {
 public:
  explicit Reach(Storage& storage) : storage_(storage) {}

  // Its snapshots' manifest lists, manifests, data, delete and kept files, and its statistics.
  // Returns those that no earlier call had.
  FileSet add(const TableMetadata& table);

 private:
  void note(SizedFile file, FileSet& fresh);

  Storage& storage_;
  PathSpeller spell_;
  std::set<std::string> seen_;
};

struct Removal {
  int64_t files = 0;
  int64_t bytes = 0;
  Strings failed;
};

Removal remove_files(Storage& storage, const std::vector<SizedFile>& files);

// Another of the tables that is registered from the same metadata or keeps files in the table's
// folders.
TablePtr find_folder_mate(const Table& table, std::span<const TablePtr> tables);

}  // namespace reble
