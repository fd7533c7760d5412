#include "ingest/load_receipt.h"

#include <format>

#include "base/ids.h"
#include "base/process.h"

namespace reble {
namespace {

constexpr const char* kIdKey = "reble.load_id";

std::string digest_of(const LoadRequest& request) {
  std::string text = std::format("{} {}", request.table.text(), request.mode == WriteMode::Append);
  std::error_code ignored;
  for (const auto& [path, name] : request.files)
    text += std::format("\n{} {} {}", path.string(), fs::file_size(path, ignored),
                        fs::last_write_time(path, ignored).time_since_epoch().count());
  return sha256_hex(text).substr(0, 24);
}

void write_if_possible(const fs::path& file, const std::string& text) {
  try {
    write_file(file, text);
  } catch (const Error&) {
    return;  // A read-only project loads without one.
  }
}

}  // namespace

LoadReceipt::LoadReceipt(const fs::path& folder, const LoadRequest& request) : id_(random_hex(16)) {
  if (folder.empty()) return;
  const std::string digest = digest_of(request);
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder, ignored)) {
    if (entry.path().stem() != digest) continue;
    const std::string holder = read_file(entry.path());
    if (holder.empty() || has_ended(holder)) id_ = entry.path().extension().string().substr(1);
  }
  file_ = folder / (digest + "." + id_);
  write_if_possible(file_, process_token());
}

LoadReceipt::~LoadReceipt() {
  std::error_code ignored;
  if (!is_left_) fs::remove(file_, ignored);
}

Properties LoadReceipt::summary() const { return {{kIdKey, id_}}; }

const Snapshot* LoadReceipt::find_earlier(const TablePtr& table) const {
  const Snapshot* snapshot = TableState::at_ref(table, kMain).snapshot();
  for (size_t steps = 0; snapshot != nullptr && steps < table->metadata.snapshots.size(); ++steps) {
    if (property(snapshot->summary, kIdKey) == id_) return snapshot;
    snapshot = table->metadata.snapshot(snapshot->parent_id);
  }
  return nullptr;
}

void LoadReceipt::leave() {
  is_left_ = true;
  if (!file_.empty()) write_if_possible(file_, "");
}

}  // namespace reble
