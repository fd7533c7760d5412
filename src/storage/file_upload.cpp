#include "storage/file_upload.h"

#include <pugixml.hpp>

#include <sstream>

#include "base/threads.h"

namespace reble {
namespace {

// S3 takes 10,000 parts, so a file may have 160 GiB. Some stores want all parts of one size.
constexpr size_t kPartBytes = size_t{16} << 20;
constexpr size_t kMostPartsUnderWay = 4;

std::string list_of_parts(const Strings& tags) {
  pugi::xml_document document;
  pugi::xml_node root = document.append_child("CompleteMultipartUpload");
  root.append_attribute("xmlns") = "http://s3.amazonaws.com/doc/2006-03-01/";
  for (const auto& [position, tag] : std::views::enumerate(tags)) {
    pugi::xml_node part = root.append_child("Part");
    part.append_child("PartNumber").text() = position + 1;
    part.append_child("ETag").text() = tag.c_str();
  }
  std::ostringstream text;
  root.print(text, "", pugi::format_raw);
  return text.str();
}

}  // namespace

FileUpload::FileUpload(ObjectStore& store, UploadQueue& queue, ObjectPath path)
    : store_(store), queue_(queue), path_(std::move(path)) {
  queue_.note_started(path_);
}

FileUpload::~FileUpload() {
  parts_.clear();
  if (upload_id_.empty()) return;
  const Uninterruptible cleaning_up;
  try {
    store_.send({"DELETE", path_, {{"uploadId", upload_id_}}});
  } catch (const std::exception&) {
    return;  // The parts are left to the bucket's lifecycle rules.
  }
}

void FileUpload::append(std::string_view bytes) {
  size_ += std::ssize(bytes);
  while (!bytes.empty()) {
    if (unsent_.size() == kPartBytes) send_part();
    const std::string_view fitting = bytes.substr(0, kPartBytes - unsent_.size());
    unsent_ += fitting;
    bytes.remove_prefix(fitting.size());
  }
}

void FileUpload::send_part() {
  if (upload_id_.empty()) {
    upload_id_ = xml_field(store_.require({"POST", path_, {{"uploads", ""}}}), "UploadId");
    if (upload_id_.empty())
      throw Error(Exit::Usage, "cannot write " + path_.text() + ": the store starts no upload",
                  "check that the store supports uploads in parts, and any proxy on the way to it");
  }
  if (parts_.size() == kMostPartsUnderWay) await_oldest_part();
  const Properties query{{"partNumber", std::to_string(tags_.size() + parts_.size() + 1)},
                         {"uploadId", upload_id_}};
  parts_.push_back(std::async(std::launch::async, [this, query, body = std::exchange(unsent_, {})] {
    return store_.require({"PUT", path_, query, {}, body}).headers.at("etag");
  }));
}

void FileUpload::await_oldest_part() {
  std::future<std::string> oldest = std::move(parts_.front());
  parts_.pop_front();
  tags_.push_back(oldest.get());
}

void FileUpload::finish() {
  if (upload_id_.empty()) {
    queue_.send(path_, std::exchange(unsent_, {}));
  } else {
    send_part();
    while (!parts_.empty()) await_oldest_part();
    const std::string parts = list_of_parts(tags_);
    store_.require({"POST", path_, {{"uploadId", upload_id_}}, {}, parts});
    upload_id_.clear();
  }
  queue_.note_finished(path_);
}

}  // namespace reble
