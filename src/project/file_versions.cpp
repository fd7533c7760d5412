#include "project/file_versions.h"

#include <sys/stat.h>

#include <format>

#include "base/clock.h"
#include "base/file_digest.h"
#include "base/ids.h"
#include "engine/duckdb/database.h"
#include "engine/duckdb/sql_text.h"

namespace reble {
namespace {

constexpr int64_t kLargeFileBytes = 4 << 20;
constexpr size_t kVersionDigits = 16;
// A write within this time of the last one might leave the file's times as they are.
constexpr int64_t kSettledSeconds = 3;

// A large file is read again only if its inode has changed, a time that no program can set.
std::string remembered_hash(const fs::path& file, const fs::path& root) {
  struct stat status{};
  if (root.empty() || stat(file.c_str(), &status) != 0 || status.st_size < kLargeFileBytes ||
      system_now_ms() / 1000 - status.st_ctim.tv_sec < kSettledSeconds)
    return file_digest(file);
  const std::string stamp = std::format("{} {} {}.{} ", status.st_ino, status.st_size,
                                        status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
  const fs::path note = root / ".reble/cache/files" / sha256_hex(file.string());
  if (const std::string noted = fs::exists(note) ? read_file(note) : ""; noted.starts_with(stamp))
    return noted.substr(stamp.size());
  std::string hash = file_digest(file);
  try {
    write_file(note, stamp + hash);
  } catch (const Error&) {
    return hash;  // A read-only project reads it each time.
  }
  return hash;
}

Strings describe_local_files(duck::Connection& connection, const std::string& pattern,
                             const fs::path& root) {
  Strings files;
  for (const Json& row : connection.rows(std::format("FROM glob({})", sql::text(pattern)))) {
    const fs::path file =
        fs::absolute(replace_all(row[0].get<std::string>(), "file://", "")).lexically_normal();
    // Two checkouts of one project must agree.
    const bool is_absolute = pattern.starts_with('/') || pattern.contains("://");
    files.push_back((is_absolute ? file : file.lexically_relative(root)).string() + " " +
                    remembered_hash(file, root));
  }
  return files;
}

// A store sets an object's time at each write, so its content need not be fetched. A listing gives
// that time more finely than a request for one object, and either may be the source.
Strings describe_objects(duck::Connection& connection, const std::string& pattern) {
  Strings files;
  for (const Json& row : connection.rows(
           std::format("SELECT filename, size, epoch_ms(last_modified) // 1000 FROM read_blob({})",
                       sql::text(pattern))))
    files.push_back(dump_json(row));
  return files;
}

}  // namespace

std::string FileVersions::of(const std::string& pattern, Engine& engine, Storage& storage) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = known_.find(pattern); found != known_.end()) return found->second;
  Strings files;
  try {
    duck::Connection connection(engine.database());
    if (pattern.contains("://") && !pattern.starts_with("file://")) {
      connection.reach_object_stores(storage);
      files = describe_objects(connection, pattern);
    } else {
      files = describe_local_files(connection, pattern, engine.options().file_search_path);
    }
  } catch (const Error& error) {
    // A build says what is wrong with it.
    if (error.code() != Exit::Failure) throw;
  }
  std::ranges::sort(files);
  return known_[pattern] =
             files.empty() ? "" : sha256_hex(join(files, "\n")).substr(0, kVersionDigits);
}

}  // namespace reble
