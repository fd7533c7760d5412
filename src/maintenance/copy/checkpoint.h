#pragma once

#include "maintenance/copy/request.h"

namespace reble {

// The file of --checkpoint. Progress itself is in the catalog; this ties a job to one source
// snapshot, and says that it is done. With an empty path it does nothing.
class Checkpoint {
 public:
  // Throws Error for a file that is damaged or completed.
  explicit Checkpoint(fs::path path);

  [[nodiscard]] bool is_resumed() const { return !content_.is_null(); }
  [[nodiscard]] SnapshotId source_snapshot() const {
    return optional_member<int64_t>(content_, "source_snapshot_id");
  }
  // Empty unless it is resumed or started.
  [[nodiscard]] std::string job_id() const;

  // Throws Error if it is another job's.
  void check_job(const Json& settings) const;
  void start(Json settings, SnapshotId source_snapshot, SnapshotId destination_before,
             int64_t now_ms);
  void note_batch(int64_t batch);
  void complete(SnapshotId published);

  [[nodiscard]] Error refusal(const std::string& why, const std::string& hint) const;

 private:
  void save() const;

  fs::path path_;
  Json content_;
};

}  // namespace reble
