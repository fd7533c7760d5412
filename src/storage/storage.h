#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/properties.h"
#include "base/threads.h"

namespace reble {

struct SizedFile {
  std::string location;
  int64_t size = 0;
};

struct ListedFile {
  std::string location;
  int64_t size = 0;
  int64_t modified_ms = 0;
};

class EngineFiles;

// Where table files live, addressed by the locations that Iceberg metadata records.
// Thread-safe. Every failure is an Error that names the location.
class Storage {
 public:
  virtual ~Storage() = default;

  virtual std::string read(const std::string& location) = 0;
  virtual std::string read_range(const std::string& location, int64_t offset, int64_t length) = 0;
  // Durable on return, so that a commit may point at it.
  virtual void write(const std::string& location, std::string_view bytes) = 0;
  // Every file at any depth. None where there is no such folder.
  virtual std::vector<ListedFile> list(const std::string& folder) = 0;
  // Best effort: a file left behind is an orphan, not a fault. Returns whether it is gone, or
  // is kept on purpose.
  virtual bool remove(const std::string& location) = 0;
  // Whether its settings have `remove` leave such a file in place.
  virtual bool keeps_removed(const std::string& /*location*/) { return false; }
  // The same for a folder that the caller made, with all that is in it.
  virtual void remove_folder(const std::string& location) = 0;

  // Says that the table at a location names this file, which may lie anywhere, so that it is
  // reached as the table's own are.
  virtual void note_table_file(const std::string& /*table*/, const std::string& /*file*/) {}

  // How many files like this one are best read at once.
  virtual size_t parallel_reads(const std::string& /*location*/) { return core_count(); }

  // The spelling under which an engine opens the location.
  virtual std::string engine_path(const std::string& location) = 0;
  // Called before an engine writes into a folder, and for each file that it then wrote.
  virtual void prepare_folder(const std::string& location) = 0;
  virtual void make_durable(const std::string& location) = 0;
  // Only for a storage whose engine paths can be URLs.
  virtual EngineFiles* engine_files() { return nullptr; }
  virtual void expect_engine_reads(std::span<const SizedFile> /*files*/) {}
  // What Iceberg's Java library needs to reach the location as we do, under that library's names.
  virtual Properties java_access(const std::string& /*location*/, bool /*with_credentials*/) {
    return {};
  }
};

}  // namespace reble
