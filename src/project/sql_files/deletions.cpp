#include "base/error.h"
#include "base/unicode.h"
#include "project/sql_files/baseline.h"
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

}  // namespace

bool SqlFilesBaseline::had_model(const std::string& name, Point point) {
  const std::scoped_lock lock(mutex_);
  const auto [names, is_new] = stored_names_.try_emplace(point);
  if (is_new) {
    for (const auto& file : files_at(point, folders_.models, nullptr))
      names->second.insert(lower(stored_name_in(file, folders_.placement)));
    for (const auto& file : files_at(point, folders_.seeds.path, is_seed_file))
      names->second.insert(lower(seed_name(file.path, folders_.seeds, folders_.placement)));
  }
  return names->second.contains(lower(name));
}

}  // namespace reble
