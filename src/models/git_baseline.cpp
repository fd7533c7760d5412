#include "models/git_baseline.h"

#include "base/error.h"
#include "base/threads.h"
#include "base/unicode.h"

namespace reble {

GitBaseline::GitBaseline(ModelReader& reader, std::function<Files()> read_files)
    : reader_(reader), read_files_(std::move(read_files)) {}

void GitBaseline::load() {
  if (!read_files_) return;
  const Files files = std::exchange(read_files_, nullptr)();
  if (!files) return;
  known_ = true;
  for (const auto& [path, bytes] : *files) {
    try {
      sources_[lower(parse_header(decode_text(bytes), path).name)] = bytes;
    } catch (const Error&) {
      continue;  // It was no model then.
    }
  }
}

std::optional<ModelVersion> GitBaseline::version_before(const Model& model) {
  const std::scoped_lock lock(mutex_);
  load();
  const auto source = sources_.find(lower(model.name()));
  if (source == sources_.end()) return std::nullopt;
  try {
    return reader_.read(source->second, model.query.origin).version;
  } catch (const Error&) {
    throw_if_interrupted();
    return std::nullopt;
  }
}

bool GitBaseline::shows_edit(const Model& model) {
  const auto before = version_before(model);
  return known_ && !(before && before->same_as(model.version));
}

}  // namespace reble
