#pragma once

#include "storage/upload_queue.h"

namespace reble {

// One file on its way to an object store, in parts if it is large. It appears there only once it is
// finished. For one thread at a time.
class FileUpload {
 public:
  FileUpload(ObjectStore& store, UploadQueue& queue, ObjectPath path);
  FileUpload(const FileUpload&) = delete;
  FileUpload& operator=(const FileUpload&) = delete;
  // Takes back the parts of a file that is not finished.
  ~FileUpload();

  void append(std::string_view bytes);
  // A small file may still be in the queue afterwards.
  void finish();
  [[nodiscard]] int64_t size() const { return size_; }

 private:
  void send_part();
  void await_oldest_part();

  ObjectStore& store_;
  UploadQueue& queue_;
  ObjectPath path_;
  int64_t size_ = 0;
  std::string unsent_;
  std::string upload_id_;
  std::deque<std::future<std::string>> parts_;  // Under way. Each gives its ETag.
  Strings tags_;
};

}  // namespace reble
