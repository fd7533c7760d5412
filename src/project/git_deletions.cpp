#include "base/error.h"
#include "base/unicode.h"
#include "project/git_baseline.h"
#include "project/sql_files/header.h"

namespace reble {
namespace {

// Empty if the file was no model with a table.
std::string stored_name_in(const GitCheckout::ModelFile& file, const Placement& placement) {
  try {
    const Declaration header = parse_header(decode_text(file.bytes), file.path);
    return header.kind == ModelKind::Inline ? "" : placement.name_of(header.name, file.path);
  } catch (const Error&) {
    return {};
  }
}

std::vector<GitCheckout::ModelFile> files_at(const GitCheckout& checkout, GitBaseline::Point point,
                                             const fs::path& folder,
                                             GitCheckout::FileFilter is_wanted) {
  if (point == GitBaseline::Point::MergeBase)
    return checkout.models_at_merge_base(folder, is_wanted)
        .value_or(std::vector<GitCheckout::ModelFile>());
  return checkout.models_at(point == GitBaseline::Point::Head ? "HEAD" : "HEAD^", folder,
                            is_wanted);
}

}  // namespace

bool GitBaseline::had_model(const std::string& name, Point point) {
  const std::scoped_lock lock(mutex_);
  const auto [names, is_new] = stored_names_.try_emplace(point);
  if (is_new && checkout_() != nullptr) {
    for (const auto& file : files_at(*checkout_(), point, folders_.models, nullptr))
      names->second.insert(lower(stored_name_in(file, folders_.placement)));
    for (const auto& file : files_at(*checkout_(), point, folders_.seeds.path, is_seed_file))
      names->second.insert(lower(seed_name(file.path, folders_.seeds, folders_.placement)));
  }
  return names->second.contains(lower(name));
}

}  // namespace reble
