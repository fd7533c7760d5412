#include "storage/any_storage.h"

#include <format>

#include "base/ids.h"
#include "base/threads.h"

namespace reble {
namespace {

constexpr int64_t kRestFromRemovalsMs = 60'000;

// The first line of a cached file. It says which file that is, and shows any damage.
std::string stamp(const std::string& location, std::string_view bytes) {
  return sha256_hex(location) + sha256_hex(bytes) + "\n";
}

std::optional<std::string> read_cached(const fs::path& file, const std::string& location) {
  try {
    const std::string text = read_file(file);
    std::string bytes = text.substr(text.find('\n') + 1);
    if (text.starts_with(stamp(location, bytes))) return bytes;
  } catch (const Error&) {
    return std::nullopt;
  }
  return std::nullopt;
}

void write_cached(const fs::path& file, const std::string& location, std::string_view bytes) {
  try {
    if (!file.empty()) write_file(file, stamp(location, bytes).append(bytes));
  } catch (const Error&) {
    return;  // A read-only project fetches it each time.
  }
}

// A damaged answer that was kept would fail every later command too.
bool is_whole_metadata(std::string_view bytes) {
  return bytes.starts_with("\x1f\x8b") ||
         (bytes.contains("\"format-version\"") && Json::accept(bytes));
}

void ignoring_failure(const std::function<void()>& removal) {
  const Uninterruptible cleaning_up;
  try {
    removal();
  } catch (const Error&) {
    return;
  }
}

}  // namespace

fs::path AnyStorage::cache_file(const std::string& location) const {
  const size_t name = location.rfind('/') + 1;
  // Only a name with a UUID in it is never used again for other content. A folder keeps one file.
  const bool is_unique =
      std::ranges::count(location.substr(name), '-') >= 4 && location.ends_with(".metadata.json");
  return is_unique && !cache_folder_.empty()
             ? cache_folder_ / sha256_hex(location.substr(0, name)).substr(0, 32)
             : fs::path();
}

std::string AnyStorage::read(const std::string& location) {
  const auto path = ObjectPath::parse(location);
  if (!path) return local_.read(location);
  const fs::path cached = cache_file(location);
  if (auto bytes = cached.empty() ? std::nullopt : read_cached(cached, location))
    return *std::move(bytes);
  std::string bytes = store_.require({.path = *path}).body;
  if (!cached.empty() && is_whole_metadata(bytes)) write_cached(cached, location, bytes);
  return bytes;
}

std::string AnyStorage::read_range(const std::string& location, int64_t offset, int64_t length) {
  const auto path = ObjectPath::parse(location);
  return path ? store_.read_range(*path, offset, length)
              : local_.read_range(location, offset, length);
}

void AnyStorage::write(const std::string& location, std::string_view bytes) {
  const auto path = ObjectPath::parse(location);
  if (!path) {
    local_.write(location, bytes);
    return;
  }
  store_.require({.method = "PUT", .path = *path, .body = bytes});
  write_cached(cache_file(location), location, bytes);
}

std::vector<ListedFile> AnyStorage::list(const std::string& folder) {
  const auto path = ObjectPath::parse(folder);
  return path ? store_.list(*path) : local_.list(folder);
}

bool AnyStorage::remove(const std::string& location) {
  bool is_gone = false;
  ignoring_failure([&] {
    const auto path = ObjectPath::parse(location);
    if (!path) {
      is_gone = local_.remove(location);
    } else if (age_.elapsed_ms() >= no_removals_until_ms_) {
      const HttpResponse response = store_.remove(*path);
      if (response.status == 0) no_removals_until_ms_ = age_.elapsed_ms() + kRestFromRemovalsMs;
      is_gone = response.ok() || response.status == 404;
    }
  });
  return is_gone;
}

bool AnyStorage::keeps_removed(const std::string& location) {
  const auto path = ObjectPath::parse(location);
  return path && store_.keeps_removed(*path);
}

void AnyStorage::remove_folder(const std::string& location) {
  ignoring_failure([&] {
    const auto folder = ObjectPath::parse(location);
    if (!folder) {
      local_.remove_folder(location);
      return;
    }
    std::optional<Strings> files = uploads_.abandon(*folder);
    if (!files) {
      files.emplace();
      for (const ListedFile& file : store_.list(*folder)) files->push_back(file.location);
    }
    parallel_for(files->size(), [&](size_t i) { remove((*files)[i]); }, kParallelRequests);
  });
}

size_t AnyStorage::parallel_reads(const std::string& location) {
  return ObjectPath::parse(location) ? kParallelRequests : core_count();
}

std::string AnyStorage::engine_path(const std::string& location) {
  const auto path = ObjectPath::parse(location);
  return path ? engine_files_.engine_path(*path) : local_.engine_path(location);
}

void AnyStorage::prepare_folder(const std::string& location) {
  if (const auto folder = ObjectPath::parse(location)) {
    uploads_.open_folder(*folder);
  } else {
    local_.prepare_folder(location);
  }
}

void AnyStorage::make_durable(const std::string& location) {
  if (const auto file = ObjectPath::parse(location)) {
    uploads_.await(*file);
  } else {
    local_.make_durable(location);
  }
}

void AnyStorage::expect_engine_reads(std::span<const SizedFile> files) {
  engine_files_.fetch_footers(files);
}

Properties AnyStorage::java_access(const std::string& location, bool with_credentials) {
  const auto path = ObjectPath::parse(location);
  return path ? store_.java_access(*path, with_credentials) : Properties();
}

}  // namespace reble
