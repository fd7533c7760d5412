#include "migrations/generate/revision_text.h"

#include <format>

#include "migrations/ddl/render.h"
#include "migrations/revision.h"

namespace reble {
namespace {

constexpr size_t kMaxSlug = 50;
constexpr int kLastVersion = 9999;

constexpr const char* kSkeleton = R"(-- upgrade
-- Spark's Iceberg DDL, with ';' after each statement. For example:
--   CREATE TABLE orders (id bigint NOT NULL, total decimal(9,2));
--   ALTER TABLE orders ADD COLUMN status string;

)";

std::string slug(const std::string& message) {
  const std::string words = join(split_list(underscored(lower(message)), "_"), "_");
  const std::string cut(trim(std::string_view(words).substr(0, kMaxSlug), "_"));
  return cut.empty() ? "migration" : cut;
}

std::string one_line(const std::string& text) { return join(split_list(text, "\r\n"), " "); }

}  // namespace

std::string sql_revision(const std::string& description, const Edits& edits) {
  std::string text = std::format("-- description: {}\n\n", one_line(description));
  if (!edits) {
    text += kSkeleton;
  } else {
    text += edits->empty() ? "-- upgrade: nothing\n" : "-- upgrade\n";
    for (const Edit& edit : *edits) {
      if (!edit.blocked.empty()) text += std::format("-- BLOCKED: {}\n", one_line(edit.blocked));
      text += ddl::render(edit.forward) + ";\n";
    }
    text += "\n";
  }
  return text + "-- With no '-- downgrade' section, a rollback derives the inverse.\n";
}

NewRevision write_revision(const fs::path& folder, const std::string& space,
                           const std::string& message, bool in_python, const Edits& edits) {
  make_folder(folder);
  const fs::path own_folder = revision_folder(folder, space);
  int highest = 0;
  for (const auto& entry : fs::directory_iterator(own_folder))
    highest = std::max(highest, parse_number<int>(version_of(entry.path())).value_or(0));
  if (highest == kLastVersion)
    throw Error(std::format("{} has a revision {}, the last that there can be", own_folder.string(),
                            highest));
  const std::string version = std::format("{:04}", highest + 1);
  const fs::path path =
      own_folder / std::format("{}_{}.{}", version, slug(message), in_python ? "py" : "sql");
  write_file(path, in_python ? python_revision(version, message, python_ops(edits)).file
                             : sql_revision(message, edits));
  return {version, path};
}

}  // namespace reble
