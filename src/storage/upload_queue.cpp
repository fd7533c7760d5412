#include "storage/upload_queue.h"

namespace reble {
namespace {

constexpr size_t kMaxHeldBytes = size_t{64} << 20;

}  // namespace

void UploadQueue::open_folder(const ObjectPath& folder) {
  const std::scoped_lock lock(mutex_);
  folders_.insert(folder.text() + "/");
}

const std::string* UploadQueue::open_folder_of(const std::string& location) const {
  const auto after = folders_.upper_bound(location);
  if (after == folders_.begin() || !location.starts_with(*std::prev(after))) return nullptr;
  return &*std::prev(after);
}

void UploadQueue::note_started(const ObjectPath& file) {
  const std::scoped_lock lock(mutex_);
  unfinished_.insert(file.text());
  if (open_folder_of(file.text()) != nullptr) sent_.insert(file.text());
}

void UploadQueue::note_finished(const ObjectPath& file) {
  const std::scoped_lock lock(mutex_);
  unfinished_.erase(file.text());
}

std::optional<bool> UploadQueue::has_sent(const ObjectPath& file) {
  const std::scoped_lock lock(mutex_);
  if (open_folder_of(file.text()) == nullptr) return std::nullopt;
  return sent_.contains(file.text());
}

void UploadQueue::send(const ObjectPath& file, std::string bytes) {
  const std::string location = file.text();
  std::unique_lock lock(mutex_);
  const std::string* folder = open_folder_of(location);
  if (folder == nullptr) {
    lock.unlock();
    store_.require({.method = "PUT", .path = file, .body = bytes});
    return;
  }
  if (const auto failed = failures_.lower_bound(*folder);
      failed != failures_.end() && failed->first.starts_with(*folder))
    throw Error(failed->second);

  const size_t size = bytes.size();
  while (!uploads_.empty() &&
         (uploads_.size() >= kParallelRequests || held_bytes_ + size > kMaxHeldBytes))
    finish_oldest();
  auto upload = [this, file, body = std::move(bytes)] {
    store_.require({.method = "PUT", .path = file, .body = body});
  };
  uploads_.push_back({location, size, std::async(std::launch::async, std::move(upload))});
  held_bytes_ += size;
}

void UploadQueue::finish_oldest() {
  Upload oldest = std::move(uploads_.front());
  uploads_.pop_front();
  held_bytes_ -= oldest.bytes;
  try {
    oldest.done.get();
  } catch (const Error& error) {
    failures_.emplace(oldest.location, error);
  } catch (const std::exception& error) {
    failures_.emplace(oldest.location, Error(error.what()).at(oldest.location));
  }
}

void UploadQueue::finish_under(const std::string& prefix) {
  const auto is_under = [&](const Upload& upload) { return upload.location.starts_with(prefix); };
  while (std::ranges::any_of(uploads_, is_under)) finish_oldest();
}

void UploadQueue::await(const ObjectPath& file) {
  const std::scoped_lock lock(mutex_);
  finish_under(file.text());
  if (const auto failed = failures_.find(file.text()); failed != failures_.end())
    throw Error(failed->second);
  if (unfinished_.contains(file.text())) throw Error(file.text() + " was not written to its end");
}

std::optional<Strings> UploadQueue::abandon(const ObjectPath& path) {
  const std::string location = path.text();
  const std::scoped_lock lock(mutex_);
  finish_under(location);
  std::erase_if(failures_, [&](const auto& failure) {
    return failure.first == location || failure.first.starts_with(location + "/");
  });
  if (open_folder_of(location + "/") == nullptr) return std::nullopt;
  Strings files;
  for (auto file = sent_.lower_bound(location + "/");
       file != sent_.end() && file->starts_with(location + "/"); file = sent_.erase(file))
    files.push_back(*file);
  return files;
}

}  // namespace reble
