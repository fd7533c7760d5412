#include "project/sql_files/sql_file.h"

#include "base/error.h"
#include "base/unicode.h"
#include "engine/syntax.h"

namespace reble {
namespace {

// The largest query, in UTF-16 with its mark.
constexpr int64_t kMaxSqlFileBytes = (int64_t{8} << 20) + 2;

}  // namespace

std::string read_sql_bytes(const fs::path& path) {
  return read_file(path, 0, kMaxSqlFileBytes + 1);
}

std::string sql_text(std::string_view bytes, const std::string& file) {
  // These are only its start, which may end within a character.
  if (std::ssize(bytes) > kMaxSqlFileBytes) check_query_size(bytes, file);
  std::string text;
  try {
    text = decode_text(bytes);
  } catch (const Error& error) {
    throw Error(Exit::BadModel, error.what(), error.hint()).at(file);
  }
  check_query_size(text, file);
  return text;
}

}  // namespace reble
