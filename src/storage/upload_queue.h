#pragma once

#include <deque>
#include <future>
#include <set>

#include "storage/object_store.h"

namespace reble {

// Uploads an engine's files side by side. DuckDB closes a table's partitions one after another,
// and would otherwise wait a round trip for each. Thread-safe.
class UploadQueue {
 public:
  explicit UploadQueue(ObjectStore& store) : store_(store) {}

  // Whoever calls this must `await` each file that is then written in the folder.
  void open_folder(const ObjectPath& folder);
  void note_started(const ObjectPath& file);
  // Within an open folder it only queues the file, and throws if an upload to it has failed.
  void send(const ObjectPath& file, std::string bytes);
  void note_finished(const ObjectPath& file);
  // Known only within an open folder.
  std::optional<bool> has_sent(const ObjectPath& file);
  // Throws if that file's upload failed, or was never finished.
  void await(const ObjectPath& file);
  // Waits for the uploads of a file or folder that is to be deleted, and forgets their failures.
  // Within an open folder it returns the files that the engine has sent, which spares a listing.
  std::optional<Strings> abandon(const ObjectPath& path);

 private:
  struct Upload {
    std::string location;
    size_t bytes = 0;
    std::future<void> done;
  };

  // These expect the mutex to be held.
  [[nodiscard]] const std::string* open_folder_of(const std::string& location) const;
  void finish_oldest();
  void finish_under(const std::string& prefix);

  ObjectStore& store_;
  std::mutex mutex_;
  std::set<std::string> folders_;
  std::set<std::string> sent_;
  std::set<std::string> unfinished_;
  std::map<std::string, Error> failures_;
  size_t held_bytes_ = 0;
  std::deque<Upload> uploads_;
};

}  // namespace reble
