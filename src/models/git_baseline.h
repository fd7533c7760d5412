#pragma once

#include <functional>
#include <mutex>

#include "models/model_reader.h"

namespace reble {

// The models as they were where this change began, by git's account. Read when first asked for.
// Thread-safe.
class GitBaseline {
 public:
  // File contents by path; empty when git cannot tell.
  using Files = std::optional<std::map<std::string, std::string>>;

  GitBaseline(ModelReader& reader, std::function<Files()> read_files);

  // False too when git cannot tell. A new file counts as edited.
  bool shows_edit(const Model& model);
  std::optional<ModelVersion> version_before(const Model& model);

 private:
  void load();

  ModelReader& reader_;
  std::function<Files()> read_files_;
  std::mutex mutex_;
  bool known_ = false;
  std::map<std::string, std::string> sources_;  // By model name in lower case.
};

}  // namespace reble
